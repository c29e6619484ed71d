"""Counts the instructions of plain reads and writes in two versions of Stele, with callgrind.

They run embedded, where no network hides a change in the engine.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from harness import progress, start, table, verdict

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


def program_of(version: str) -> Path:
    """Builds plain_calls with the library of that commit."""
    commit = run("git", "rev-parse", "--verify", "--end-of-options", f"{version}^{{commit}}")
    source = BUILD / "bench/commits" / commit.decode().strip()
    source.mkdir(parents=True, exist_ok=True)
    progress(f"building {version} in {source}")
    run("tar", "-xC", source, input=run("git", "archive", source.name))
    added = f"-DCMAKE_PROJECT_INCLUDE={ROOT}/bench/plain_calls.cmake"
    run("cmake", "-S", source, "-B", source / "build", "-GNinja", added)
    run("ninja", "-C", source / "build", "plain_calls")
    return source / "build/bench/plain_calls"


def count(program: Path, folder: Path) -> dict[str, float]:
    """The instructions of all threads, for each row."""
    callgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/counts"]
    counts = {}
    with start(*callgrind, program, folder / "data") as child:
        for dump, (workload, title) in enumerate(WORKLOADS, start=1):
            rows = child.run(workload)["ops"]
            # A dump holds what has happened since the last.
            run("vgdb", f"--pid={child.process.pid}", "dump")
            if title:
                text = (folder / f"counts.{dump}").read_text()
                counts[title] = int(re.findall(r"^summary: (\d+)", text, re.MULTILINE)[0]) / rows
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", help="the commit to compare this build with")
    parser.add_argument("--keep", type=Path, help="a folder for the profiles")
    args = parser.parse_args()
    programs = {"before": program_of(args.before), "after": BUILD / "bench/plain_calls"}
    with tempfile.TemporaryDirectory(dir=BUILD / "bench") as scratch:
        before, after = (
            count(program, Path(tempfile.mkdtemp(prefix=f"{side}-", dir=args.keep or scratch)))
            for side, program in programs.items()
        )
    lines = []
    for title in before:
        rise = after[title] / before[title] - 1
        judged = f"{rise:+.1%} {verdict(rise < MAX_RISE)}"
        lines.append([title, f"{before[title]:,.0f}", f"{after[title]:,.0f}", judged])
    print(table(["Instructions", "Before", "After", f"Rise (under {MAX_RISE:.0%})"], lines))


if __name__ == "__main__":
    main()
