"""Counts the instructions of plain reads and writes in two versions of Stele, with callgrind.

They run embedded, where no network hides a change in the engine. With --server, it counts those of
`stele serve` instead, which has its metrics on.
"""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Child, progress, start, table, verdict

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
MAX_RISE = 0.03
MAX_SERVER_RISE = 0.02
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
    ("synced-put", "Synced put"),
]


def run(*words: object, input: bytes | None = None) -> bytes:
    command = [str(word) for word in words]
    done = subprocess.run(command, cwd=ROOT, input=input, capture_output=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr).decode()}")
    return done.stdout


def program_of(version: str, program: Path) -> Path:
    """Builds `program`, a path within the build folder, with the library of that commit."""
    commit = run("git", "rev-parse", "--verify", "--end-of-options", f"{version}^{{commit}}")
    source = BUILD / "bench/commits" / commit.decode().strip()
    source.mkdir(parents=True, exist_ok=True)
    progress(f"building {version} in {source}")
    run("tar", "-xC", source, input=run("git", "archive", source.name))
    added = f"-DCMAKE_PROJECT_INCLUDE={ROOT}/bench/plain_calls.cmake"
    run("cmake", "-S", source, "-B", source / "build", "-GNinja", added)
    run("ninja", "-C", source / "build", program.name)
    return source / "build" / program


@contextmanager
def profiled(program: Path, folder: Path) -> Iterator[tuple[Child, Child]]:
    """Gives the process that callgrind runs, and the one that takes workloads."""
    callgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/counts"]
    if program.name != "stele":
        with start(*callgrind, program, folder / "data") as child:
            yield child, child
        return
    serve = ["serve", "--data", folder / "data", "--port=0", "--threads=1"]
    with start(*callgrind, program, *serve, server=True) as server:
        address = re.findall(r"127\.0\.0\.1:\d+", server.read_line())[0]
        with start(BUILD / "bench/plain_calls", "--connect", address) as client:
            yield server, client


def count(program: Path, folder: Path) -> dict[str, float]:
    """The instructions of all threads, for each row."""
    counts = {}
    with profiled(program, folder) as (counted, child):
        for dump, (workload, title) in enumerate(WORKLOADS, start=1):
            rows = child.run(workload)["ops"]
            # A dump holds what has happened since the last.
            run("vgdb", f"--pid={counted.process.pid}", "dump")
            if title:
                text = (folder / f"counts.{dump}").read_text()
                counts[title] = int(re.findall(r"^summary: (\d+)", text, re.MULTILINE)[0]) / rows
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", help="the commit to compare this build with")
    parser.add_argument("--keep", type=Path, help="a folder for the profiles")
    parser.add_argument("--server", action="store_true", help="count the server's instructions")
    args = parser.parse_args()
    measured = Path("stele" if args.server else "bench/plain_calls")
    max_rise = MAX_SERVER_RISE if args.server else MAX_RISE
    programs = {"before": program_of(args.before, measured), "after": BUILD / measured}
    # On two cores, how often a server looks for a request in vain varies its count by 3%.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory(dir=BUILD / "bench") as scratch:
        before, after = (
            count(program, Path(tempfile.mkdtemp(prefix=f"{side}-", dir=args.keep or scratch)))
            for side, program in programs.items()
        )
    lines = []
    for title in before:
        rise = after[title] / before[title] - 1
        judged = f"{rise:+.1%} {verdict(rise < max_rise)}"
        lines.append([title, f"{before[title]:,.0f}", f"{after[title]:,.0f}", judged])
    print(table(["Instructions", "Before", "After", f"Rise (under {max_rise:.0%})"], lines))


if __name__ == "__main__":
    main()
