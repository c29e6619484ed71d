"""Counts the instructions of plain reads and writes in two versions of Stele, with callgrind."""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from harness import STEP_TIMEOUT_SECONDS, Child, progress, start, table, verdict

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
MAX_RISE = 0.03
# In order. Those without a title warm up or prepare, and are not counted.
WORKLOADS = [
    ("put", ""),
    ("put", "Put"),
    ("batch", "Row of a batch"),
    ("get", "Get from memory"),
    ("short-scan", "Scan of one row from memory"),
    ("scan", "Row of a scan from memory"),
    ("flush", ""),
    ("get", ""),
    ("get", "Get from a cached file"),
    ("short-scan", "Scan of one row from a cached file"),
    ("scan", "Row of a scan from a cached file"),
]


def run(*words: object, input: bytes | None = None) -> bytes:
    command = [str(word) for word in words]
    done = subprocess.run(command, cwd=ROOT, input=input, capture_output=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr).decode()}")
    return done.stdout


def programs_of(version: str) -> tuple[Path, Path | None]:
    """Gives `stele`, and plain_calls with the same library in it, if there is one."""
    if Path(version).is_file():
        stele = Path(version).resolve()
        calls = stele.parent / "bench/plain_calls"
        return stele, calls if calls.exists() else None
    commit = run("git", "rev-parse", "--verify", "--end-of-options", f"{version}^{{commit}}")
    source = BUILD / "bench/commits" / commit.decode().strip()
    source.mkdir(parents=True, exist_ok=True)
    progress(f"building {version} in {source}")
    run("tar", "-xC", source, input=run("git", "archive", source.name))
    added = f"-DCMAKE_PROJECT_INCLUDE={ROOT}/bench/plain_calls.cmake"
    run("cmake", "-S", source, "-B", source / "build", "-GNinja", added)
    run("ninja", "-C", source / "build", "stele", "plain_calls")
    return source / "build/stele", source / "build/bench/plain_calls"


def callgrind(folder: Path) -> list[str]:
    return ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/counts"]


def count(client: Child, subject: Child, folder: Path) -> dict[str, float]:
    """The instructions of all of the subject's threads, for each row."""
    counts = {}
    for dump, (workload, title) in enumerate(WORKLOADS, start=1):
        rows = client.run(workload)["ops"]
        # A dump holds what has happened since the last.
        subprocess.run(
            ["vgdb", f"--pid={subject.process.pid}", "dump"],
            check=True,
            capture_output=True,
            timeout=STEP_TIMEOUT_SECONDS,
        )
        if title:
            text = (folder / f"counts.{dump}").read_text()
            counts[title] = int(re.findall(r"^summary: (\d+)", text, re.MULTILINE)[0]) / rows
    return counts


def embedded(calls: Path, folder: Path) -> dict[str, float]:
    with start(*callgrind(folder), calls, "open", folder / "data") as client:
        return count(client, client, folder)


def served(stele: Path, folder: Path) -> dict[str, float]:
    serve = [stele, "serve", f"--data={folder}/data", "--port=0"]
    with start(*callgrind(folder), *serve, server=True) as server:
        address = re.findall(r"127\.0\.0\.1:\d+", server.read_line())[0]
        with start(BUILD / "bench/plain_calls", "connect", address) as client:
            return count(client, server, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("before", help="a commit, which it builds, or the path of a stele program")
    add("after", nargs="?", default=str(BUILD / "stele"), help="the same; default: build/stele")
    add("--keep", type=Path, help="a folder in which to leave the profiles, for callgrind_annotate")
    args = parser.parse_args()
    servers, embedders = zip(*map(programs_of, (args.before, args.after)), strict=True)

    lines = []
    with tempfile.TemporaryDirectory(dir=BUILD / "bench") as scratch:
        for where, measure, programs in (
            ("embedded", embedded, embedders),
            ("server", served, servers),
        ):
            counts = []
            for side, program in zip(("before", "after"), programs, strict=True):
                if program is None:
                    break
                progress(f"counting: {where}, {side}")
                folder = Path(tempfile.mkdtemp(prefix=f"{where}-{side}-", dir=args.keep or scratch))
                counts.append(measure(program, folder))
            else:
                for title, before in counts[0].items():
                    after = counts[1][title]
                    rise = f"{after / before - 1:+.1%} {verdict(after / before - 1 < MAX_RISE)}"
                    lines.append([f"{title}, {where}", f"{before:,.0f}", f"{after:,.0f}", rise])
    print(table(["Instructions", "Before", "After", f"Rise (under {MAX_RISE:.0%})"], lines))


if __name__ == "__main__":
    main()
