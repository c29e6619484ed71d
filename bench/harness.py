"""What the benchmarks share: their settings, child processes and Markdown tables."""

import json
import os
import re
import select
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

MIB = 1 << 20
ROW_BYTES = 1000  # Of values.
STEP_TIMEOUT_SECONDS = 600

# One line of a benchmark program's output.
Sample = dict[str, float]


@dataclass(frozen=True)
class Plan:
    build: Path
    data: Path
    scale: float
    seconds: float
    rounds: int
    keep: bool

    def rows(self, full: int) -> int:
        return max(1000, round(full * self.scale))


class Child:
    """A process that answers in lines."""

    def __init__(self, process: "subprocess.Popen[bytes]", command: str) -> None:
        self.process = process
        self.command = command

    def read_line(self) -> str:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], STEP_TIMEOUT_SECONDS)[0]:
            raise SystemExit(f"no answer in {STEP_TIMEOUT_SECONDS} s from: {self.command}")
        if not (line := self.process.stdout.readline()):
            raise SystemExit(f"exit status {self.process.wait()} from: {self.command}")
        return line.decode()

    def read_sample(self) -> Sample:
        sample: Sample = json.loads(self.read_line())
        return sample

    def read_address(self) -> str:
        """The first on the line with which `stele serve` says that it is ready."""
        address: str = re.findall(r"127\.0\.0\.1:\d+", self.read_line())[0]
        return address

    def ask(self, line: str) -> Sample:
        assert self.process.stdin
        self.process.stdin.write(f"{line}\n".encode())
        return self.read_sample()

    def run(self, workload: str) -> Sample:
        # So that nobody pays for the write-back of what ran before.
        os.sync()
        return self.ask(workload)


@contextmanager
def start(
    *words: object,
    server: bool = False,
    log: IO[str] | None = None,
    environment: dict[str, str] | None = None,
) -> Iterator[Child]:
    """At the end, a server is told to stop, and any other child stops as its input closes."""
    command = [str(word) for word in words]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        bufsize=0,
        env=environment,
    ) as process:
        try:
            yield Child(process, shlex.join(command))
            if server:
                process.terminate()
            process.communicate(timeout=STEP_TIMEOUT_SECONDS)
        finally:
            process.kill()


def machine() -> str:
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of{model.partition(':')[2]}, Linux {os.uname().release}.\n"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def rate(sample: Sample) -> float:
    return sample["ops"] / sample["seconds"]


def median(samples: Sequence[Sample], key: Callable[[Sample], float]) -> Sample:
    return sorted(samples, key=key)[len(samples) // 2]


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is aligned left, and the others right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "".join(
        f"| {' | '.join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])} |\n"
        for first, *rest in (header, rule, *rows)
    )
