"""The man page, and the completions in real shells."""

import os
import re
import subprocess

import pexpect
import pytest
from cli_programs import STELE, error, output
from packaging_jobs import call

# What is typed before Tab, and what Tab adds.
TABS = [
    ("stele ser", "ve"),
    ("stele backups pr", "une"),
    ("stele backups prune --ke", "ep"),
    ("stele serve --log-format j", "son"),
    ("stele serve --log-format=j", "son"),
    ("stele serve --log-level w", "arning"),
    ("stele serve --thrift-port o", "ff"),
    ("stele serve --config se", "ttings.toml"),
    ("stele serve --config=se", "ttings.toml"),
    ("stele serve --data s", "tore/"),
    ("stele import first.csv --json se", "ttings.toml"),
    ("stele pause --connect 127.0.0.1:7400 bal", "ancing"),
    ("stele export --timeout=5s table se", "ttings.toml"),
    ("stele shell -e 'SELECT 1' --conn", "ect"),
    ("stele export se", ""),
    ("stele import --job", ""),
]
START = {
    "bash": (["--norc", "--noprofile"], "source <(stele completions bash)"),
    "zsh": (["-f"], "fpath+=(~/zsh); autoload compinit; compinit -uD; unsetopt autoremoveslash"),
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    for folder in ("bin", "store", "zsh"):
        (tmp_path / folder).mkdir()
    (tmp_path / "settings.toml").touch()
    (tmp_path / "bin/stele").symlink_to(STELE.resolve())
    (tmp_path / "zsh/_stele").write_text(output("completions", "zsh"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("TERM", "dumb")


@pytest.mark.parametrize("name", START)
def test_tab_completes_at_a_terminal(home, name):
    flags, start = START[name]
    options = {"encoding": "utf-8", "timeout": 30, "dimensions": (24, 200)}
    with pexpect.spawn(name, flags, **options) as shell:
        shell.sendline(f'{start}; bindkey -e; show() {{ echo "<$((6 * 7))>$*<"; }}; show')
        shell.expect("<42><")
        for typed, added in TABS:
            # Ctrl-A goes to the start, so that the line is printed and not run.
            shell.sendline(f"{typed}\t\x01show ")
            shell.expect("<42>(.*?)<")
            assert shell.match[1] == (typed + added).replace("'", "")


def test_fish_completes(home):
    script = "stele completions fish | source; for line in $argv; complete -C $line; echo .; end"
    answers = call("fish", "--no-config", "-c", script, *(typed for typed, _ in TABS)).split(".\n")
    for (typed, added), answer in zip(TABS, answers[:-1], strict=True):
        offered = [line.split("\t")[0] for line in answer.splitlines()]
        assert offered == ([typed.split()[-1] + added] if added else []), typed


def test_an_unknown_shell_is_refused():
    assert "tcsh" in error("completions", "tcsh")
    assert "shell is required" in error("completions")


def commands_and_flags(*path):
    """What --help says of every command below `path`."""
    flags, _, commands = output(*path, "--help").partition("\nSubcommands:\n")
    yield path, set(re.findall(r"(?m)^ {2,4}(?:-\w,)?(--[a-z-]+)", flags))
    for command in re.findall(r"(?m)^  ([a-z-]+)", commands):
        yield from commands_and_flags(*path, command)


def test_the_man_page_and_the_completions_have_all_that_help_has():
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou"]
    done = subprocess.run(groff, input=output("man-page"), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    _, *parts = re.split(r"(?m)^   stele (.*)\n", done.stdout)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    _, *commands = commands_and_flags()
    assert list(sections) == [" ".join(path) for path, _ in commands]
    assert r"with \xNN for any byte" in sections["split"]
    for path, flags in commands:
        assert flags - set(re.findall(r"--[a-z-]+", sections[" ".join(path)])) == {"--help"}
        offered = call(STELE, "completions", "--next", input="\n".join(["stele", *path, "--"]))
        assert sorted(re.findall(r"(?m)^--[a-z-]+", offered)) == sorted(flags)
