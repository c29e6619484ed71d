"""Follows a page as its reader would: in one folder and one shell, beside servers of its own."""

import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest
from bigtable_clients import environment, python_packages
from cli_programs import SOURCES, STELE, TIMEOUT_SECONDS
from cluster_harness import steady_port
from thrift_clients import library

# Nothing else is on the PATH, so no example can install, build or start anything on this machine.
TOOLS = ("cat", "cbt", "curl", "grep", "gzip", "head", "mkdir", "promtool", "seq", "sort", "zstd")
# The hosts that a page may name, and the server that stands for each.
HOSTS = dict.fromkeys(["127.0.0.1", "localhost", "db1", "stele1"], "main")
HOSTS |= {name: name for name in ("east", "west", "gateway")}
PORTS = {7400: "port", 16020: "hbase-port", 9090: "thrift-port", 8086: "bigtable-port"}
PORTS |= {7480: "http-port"}
DEFAULT_PORTS = {"--connect ": 7400, "--from ": 7400, "hbase://": 9090, "bigtable://": 8086}
# What leads to an address, then its host and any port. A path is none.
ADDRESS = re.compile(
    r"""(--connect\ |--from\ (?=east|west|db1|stele1)|\b[a-z0-9]+://|_HOST=|connect\("|Connection\(")
        ([^\s:/"']+)(?:(:|",\ )(\d+))?""",
    re.VERBOSE,
)
SERVE = re.compile(r"(?m)^stele serve (.*?)(?: &)?(?: +#.*)?\n")
LINES_THAT_ARE_TYPED = {"hql": r"(?m)^(?:stele> |    -> )(.*\n)", "console": r"(?m)^\$ (.*\n)"}
# These lines of EXPLAIN depend on what has been flushed and cached.
STORAGE_COSTS = re.compile(r"(?m)^(  (?:files searched|index nodes|index reads|data reads)) .*")


def matches(printed, shown, numbers_vary):
    """In what a page shows, `...` stands for any text."""

    def plain(text):
        text = STORAGE_COSTS.sub(r"\1", text)
        if numbers_vary:
            text = re.sub(r"[ \t]+", " ", re.sub(r"\b[0-9a-f]{6,}\b|\d+", "0", text))
        return text

    pattern = ".*".join(map(re.escape, plain(shown).split("...")))
    return re.fullmatch(pattern, plain(printed), re.DOTALL) is not None


class Reader(ExitStack):
    """HQL goes to the main server, or if `embedded` to a directory."""

    def __init__(self, folder, embedded=False):
        super().__init__()
        self.folder, self.embedded = folder / "home", embedded
        self.scratch = folder
        self.ports, self.servers = {}, {}
        self.runners = {"hql": self.hql, "sql": self.hql, "sh": self.sh, "console": self.sh}
        self.runners |= {"python": self.python, "cpp": self.cpp}
        self.folder.mkdir()
        (folder / "bin").mkdir()
        for name, path in {"stele": STELE.resolve(), **{t: shutil.which(t) for t in TOOLS}}.items():
            if path:
                (folder / "bin" / name).symlink_to(path)
        variables = environment(f"127.0.0.1:{self.port('main', 8086)}")
        self.variables = {
            name: value
            for name, value in variables.items()
            if re.search("SAN_OPTIONS|NO_GCE_CHECK|METADATA|EMULATOR_HOST", name)
        } | {"PATH": str(folder / "bin"), "HOME": str(self.folder), "TZ": "UTC"}
        self.shell = self.start(shutil.which("bash"), "-e", stdin=subprocess.PIPE)

    def start(self, *command, **options):
        """The process, and any that it starts, end with the page."""
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.variables,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        )

        def end():
            with process, suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        self.callback(end)
        return process

    def port(self, server, usual):
        if (server, usual) not in self.ports:
            self.ports[server, usual] = steady_port()
        return self.ports[server, usual]

    def serve(self, server, *flags):
        """Takes the place of any earlier one. Returns what it prints, as if on the usual ports."""
        assert not re.search("--(host|etcd|store|advertise)", str(flags)), "only on a directory"
        if earlier := self.servers.get(server):
            earlier.terminate()
            assert earlier.wait(TIMEOUT_SECONDS) == 0
        ports = [f"--{flag}={self.port(server, usual)}" for usual, flag in PORTS.items()]
        process = self.servers[server] = self.start("stele", "serve", *flags, *ports)
        banner = ""
        while "  HTTP " not in banner:
            line = process.stdout.readline()
            assert line, f"stele serve {flags} has ended"
            banner += line
        for usual in PORTS:
            banner = re.sub(rf"\b{self.port(server, usual)}\b", str(usual), banner)
        return banner

    def address(self, server, usual=7400):
        if server not in self.servers:
            self.serve(server, "--data", self.scratch / server)
        return f"127.0.0.1:{self.port(server, usual)}"

    def with_own_paths(self, text):
        text = re.sub(r"(?<![\w/.])/(?:var/tmp|var/lib|tmp|mnt)/", f"{self.folder}/", text)
        return text.replace("build/stele ", "stele ")

    def with_own_servers(self, text):
        def replace(found):
            lead, host, between, port = found.groups()
            usual = int(port or DEFAULT_PORTS.get(lead, 0))
            assert host in HOSTS and usual in PORTS, f"no server here stands for {found[0]}"
            return lead + self.address(HOSTS[host], usual).replace(":", between or ":")

        return ADDRESS.sub(replace, text)

    def run(self, *command, input="", variables=(), must_succeed=True):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.variables | dict(variables),
            input=input,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert done.returncode == 0 or not must_succeed, done.stdout
        return done.stdout

    def hql(self, block, typed):
        target = ["--data", "data"] if self.embedded else ["--connect", self.address("main")]
        shows_an_error = "\nerror: " in block.text
        return self.run("stele", "shell", *target, input=typed, must_succeed=not shows_an_error)

    def sh(self, block, typed):
        if re.search(r"(?m)^cbt ", typed) and not shutil.which("cbt"):
            pytest.skip("cbt is not on the PATH: it is Google's package google-cloud-cli-cbt")
        parts = SERVE.split(self.with_own_paths(typed))
        return "".join(
            self.serve("main", *shlex.split(part)) if index % 2 else self.type_in(part)
            for index, part in enumerate(parts)
        )

    def type_in(self, commands):
        """Returns their standard output. The shell keeps its variables and its jobs."""
        script, out, errors = (self.scratch / name for name in ("script", "out", "errors"))
        script.write_text(self.with_own_servers(commands))
        out.unlink(missing_ok=True)
        self.shell.stdin.write(f"source {script} </dev/null >{out} 2>{errors}; echo done\n")
        self.shell.stdin.flush()
        ended = select.select([self.shell.stdout], [], [], TIMEOUT_SECONDS)[0]
        assert ended and self.shell.stdout.readline(), out.read_text() + errors.read_text()
        return out.read_text()

    def python(self, block, typed):
        paths = [SOURCES / "python/src"]
        if "happybase" in typed:
            paths.append(os.path.dirname(library("happybase").__path__[0]))
        if "google" in typed:
            self.address("main")
            paths.append(python_packages())
        variables = {"PYTHONPATH": ":".join(map(str, paths))}
        script = self.with_own_servers(typed)
        return self.run(sys.executable, "-Wignore", "-c", script, variables=variables)

    def cpp(self, block, typed):
        program = STELE.resolve().parent / "tests/docs/manual_examples"
        return self.run(program, block.key, self.address("main"))

    def follow(self, block):
        typed, shown = block.text, block.output and block.output.text
        if pattern := LINES_THAT_ARE_TYPED.get(block.language):
            typed, shown = "".join(re.findall(pattern, block.text)), re.sub(pattern, "", block.text)
            assert typed, "no line has a prompt"
        elif comments := re.findall(r"(?m)^ *print\(.*  # (.*\n)", block.text):
            shown = "".join(comments)
        printed = self.runners[block.language](block, typed)
        vary = "numbers vary" in (block.output or block).marks
        assert shown is None or matches(printed, shown, vary), f"it prints:\n{printed}"
