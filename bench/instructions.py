"""Counts the instructions of plain reads and writes in two versions of Stele, with callgrind.

They run embedded, where no network hides a change in the engine. With --server, it counts those of
`stele serve` instead. With `metrics` for the commit, it counts those of this build's server,
without metrics and with them.
"""

import argparse
import os
import re
import socket
import struct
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
# As in plain_calls.cc.
ROWS = [b"account%d" % (10_000 + number * 1543 % 4000) for number in range(4000)]
PIPELINE_DEPTH = 200
PIPELINE_ROUNDS = 5
# In order. Those without a title warm up or prepare, and are not counted.
WORKLOADS = [
    ("put", ""),
    # While each row has been written only once, this is the cheapest of all requests.
    ("pipelined-get", "Pipelined get from memory"),
    ("put", "Put"),
    ("batch", "Row of a batch"),
    ("get", "Get from memory"),
    ("short-scan", "Scan of one row from memory"),
    ("scan", "Row of a scan from memory"),
    ("flush", ""),
    ("get", ""),
    ("get", "Get from a cached file"),
    ("pipelined-get", "Pipelined get from a cached file"),
    ("short-scan", "Scan of one row from a cached file"),
    ("scan", "Row of a scan from a cached file"),
    ("synced-put", "Synced put"),
]

# A program, and flags for it if it is a server.
Command = tuple[Path, list[str]]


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


def get_pipelined(address: str) -> int:
    """Returns how many gets it made.

    It writes frames itself, since how many a real client sends together depends on the scheduler.
    """

    def frame(call: int, body: bytes) -> bytes:
        return struct.pack("<IQBBI", 18 + len(body), 1, call, 0, 60_000) + body

    host, port = address.split(":")
    with socket.create_connection((host, int(port))) as link, link.makefile("rb") as replies:

        def exchange(*frames: bytes) -> list[bytes]:
            link.sendall(b"".join(frames))
            results = []
            for _ in frames:
                size, _, code = struct.unpack("<IQB", replies.read(13))
                results.append(replies.read(size - 13))
                if code != 0:
                    raise SystemExit(f"a call failed: {results[-1].decode()}")
            return results

        exchange(frame(1, b"\x05stele\x01\x00\x00\x00\x00"))
        (table_id,) = exchange(frame(36, b"\x01t"))

        def get(row: bytes, known_names: bytes) -> bytes:
            return frame(3, table_id + known_names + bytes([1, len(row)]) + row + b"\x00")

        # That reply has the names, after their version. A client that knows them sends 1 more.
        version = re.findall(rb"[\x80-\xff]*[\x00-\x7f]", exchange(get(ROWS[0], b"\x00"))[0])[1]
        known_names = bytes([version[0] + 1]) + version[1:]
        gets = [get(row, known_names) for row in ROWS] * PIPELINE_ROUNDS
        for first in range(0, len(gets), PIPELINE_DEPTH):
            if not all(b"8 bytes." in row for row in exchange(*gets[first:][:PIPELINE_DEPTH])):
                raise SystemExit("a row is missing")
    return len(gets)


@contextmanager
def profiled(command: Command, folder: Path) -> Iterator[tuple[Child, Child, str | None]]:
    """Gives the process that callgrind runs, the one that takes workloads, and any address."""
    program, flags = command
    callgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/counts"]
    if program.name != "stele":
        with start(*callgrind, program, folder / "data") as child:
            yield child, child, None
        return
    serve = ["serve", "--data", folder / "data", "--port=0", "--threads=1", *flags]
    with start(*callgrind, program, *serve, server=True) as server:
        address = server.read_address()
        with start(BUILD / "bench/plain_calls", "--connect", address) as client:
            yield server, client, address


def count(command: Command, folder: Path) -> dict[str, float]:
    """The instructions of all threads, for each row."""
    counts = {}
    with profiled(command, folder) as (counted, child, address):
        workloads = [each for each in WORKLOADS if address or each[0] != "pipelined-get"]
        for dump, (workload, title) in enumerate(workloads, start=1):
            if address and workload == "pipelined-get":
                rows = float(get_pipelined(address))
            else:
                rows = child.run(workload)["ops"]
            # A dump holds what has happened since the last.
            run("vgdb", f"--pid={counted.process.pid}", "dump")
            if title:
                text = (folder / f"counts.{dump}").read_text()
                counts[title] = int(re.findall(r"^summary: (\d+)", text, re.MULTILINE)[0]) / rows
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", help="the commit to compare this build with, or `metrics`")
    parser.add_argument("--keep", type=Path, help="a folder for the profiles")
    parser.add_argument("--server", action="store_true", help="count the server's instructions")
    args = parser.parse_args()
    is_served = args.server or args.before == "metrics"
    measured = Path("stele" if is_served else "bench/plain_calls")
    max_rise = MAX_SERVER_RISE if is_served else MAX_RISE
    commands: dict[str, Command] = {
        # With no HTTP port, a server counts nothing.
        "before": (BUILD / measured, ["--http-port=off"])
        if args.before == "metrics"
        else (program_of(args.before, measured), []),
        "after": (BUILD / measured, []),
    }
    # On two cores, how often a server looks for a request in vain varies its count by 3%.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory(dir=BUILD / "bench") as scratch:
        before, after = (
            count(command, Path(tempfile.mkdtemp(prefix=f"{side}-", dir=args.keep or scratch)))
            for side, command in commands.items()
        )
    lines = []
    for title in before:
        rise = after[title] / before[title] - 1
        judged = f"{rise:+.1%} {verdict(rise < max_rise)}"
        lines.append([title, f"{before[title]:,.0f}", f"{after[title]:,.0f}", judged])
    print(table(["Instructions", "Before", "After", f"Rise (under {max_rise:.0%})"], lines))


if __name__ == "__main__":
    main()
