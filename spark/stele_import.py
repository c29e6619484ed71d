"""`stele import` as a Spark job. It takes the same arguments, and docs/bulk.md describes it.

    spark-submit stele_import.py 's3://logs/*.csv' --table events --key id --connect stele1

The binary does all the work: $STELE_BIN, or else `stele` on the PATH. One process of it, the lead,
runs beside this driver and asks for stages. This has Spark run their tasks, pipes each through the
binary, and shuffles what comes out. src/bulkjob/frames.h describes the frames.
"""

import contextlib
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, NamedTuple

PROTOCOL = 1
HELLO, BRIEF, TASK, RUN, RESULT, FAILURE, PARTITION, BUNDLE, END = range(1, 10)
HEAD = "<IIQ"

Frame = tuple[int, int, bytes]  # A kind, a number and a payload.
Bundle = tuple[int, bytes]  # A partition, and some of its records.


class TaskFailed(Exception):
    pass


def write_frames(stream: IO[bytes], frames: Iterable[Frame]) -> None:
    for kind, number, payload in frames:
        stream.write(struct.pack(HEAD, kind, number, len(payload)))
        stream.write(payload)
    stream.flush()


def read_frames(stream: IO[bytes]) -> Iterator[Frame]:
    """Drops one that is cut short. The writer's exit status then says why."""
    while len(head := stream.read(struct.calcsize(HEAD))) == struct.calcsize(HEAD):
        kind, number, size = struct.unpack(HEAD, head)
        if len(payload := stream.read(size)) == size:
            yield kind, number, payload


class Piper(NamedTuple):
    """Runs a stage's tasks, wherever it is sent. An executor may have a $STELE_BIN of its own."""

    binary: str
    arguments: list[str]
    brief: bytes

    def answer(self, task: bytes) -> bytes:
        [(_, _, result)] = self.pipe([(TASK, 0, task)])
        return result

    def deal(self, task: bytes) -> Iterator[Bundle]:
        return ((partition, records) for _, partition, records in self.pipe([(TASK, 0, task)]))

    def write(self, partition: int, bundles: Iterable[Bundle]) -> list[bytes]:
        frames = chain([(PARTITION, partition, b"")], ((BUNDLE, *bundle) for bundle in bundles))
        return [result for _, _, result in self.pipe(frames)]

    def pipe(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        command = [os.environ.get("STELE_BIN", self.binary), "import", "--job-task"]
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                command + self.arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
            assert process.stdin and process.stdout
            try:
                # It says nothing until it has read all or has failed, so this needs no thread.
                with contextlib.suppress(BrokenPipeError), process.stdin as stdin:
                    write_frames(stdin, chain([(BRIEF, 0, self.brief)], frames, [(END, 0, b"")]))
                yield from read_frames(process.stdout)
                status = process.wait()
            finally:
                process.stdout.close()
                process.kill()
                process.wait()
            if status != 0:
                errors.seek(0)
                said = " ".join(errors.read().decode(errors="replace").split())
                said = said.removeprefix("stele: ") or f"{command[0]} ended with status {status}"
                raise TaskFailed(f"on {socket.gethostname()}: {said}")


class Stage(NamedTuple):
    name: str
    piper: Piper
    tasks: list[bytes]
    partitions: int  # Or 0, if nothing is shuffled.


def run_on_spark(stage: Stage) -> list[bytes]:
    # Not before it is needed, so that a mistake in the arguments is refused at once.
    from pyspark import SparkConf, SparkContext

    context = SparkContext.getOrCreate(SparkConf().setIfMissing("spark.app.name", "stele import"))
    context.setJobDescription(stage.name)
    piper = stage.piper
    tasks = context.parallelize(stage.tasks, len(stage.tasks))
    if stage.partitions == 0:
        return list(tasks.map(piper.answer).collect())
    shuffled = tasks.flatMap(piper.deal).partitionBy(stage.partitions, int)
    return list(shuffled.mapPartitionsWithIndex(piper.write).collect())


def cause_of(error: Exception) -> str:
    """Spark buries a task's own words among its stack traces."""
    found = re.search(r"(?m)^[\w.]*TaskFailed: (.*)", str(error))
    return found[1] if found else " ".join(str(error).splitlines()[:2]) or repr(error)


def serve(
    frames: Iterator[Frame], binary: str, arguments: list[str], run: Callable[[Stage], list[bytes]]
) -> Iterator[list[Frame]]:
    """The answer to each stage that the lead asks for."""
    for kind, number, payload in frames:
        if kind == HELLO and number != PROTOCOL:
            sys.exit(f"{binary} has protocol {number}, and this script {PROTOCOL}: use its own")
        elif kind == BRIEF:
            piper, tasks = Piper(binary, arguments, payload), []
        elif kind == TASK:
            tasks.append(payload)
        elif kind == RUN:
            try:
                results = run(Stage(payload.decode(), piper, tasks, number))
            except Exception as error:
                yield [(FAILURE, 0, cause_of(error).encode(errors="replace"))]
            else:
                yield [(RESULT, 0, result) for result in results]


def main(arguments: list[str], run: Callable[[Stage], list[bytes]] = run_on_spark) -> int:
    binary = os.environ.get("STELE_BIN", "stele")
    if os.sep in binary:
        binary = os.path.abspath(binary)
    ours, leads = socket.socketpair()
    with leads:
        command = [binary, "import", "--job-lead", str(leads.fileno()), *arguments]
        try:
            lead = subprocess.Popen(command, pass_fds=[leads.fileno()])
        except OSError as error:
            sys.exit(f"cannot run {binary}: {error.strerror}. Put it on the PATH, or set STELE_BIN")
    # If the lead ends early, it says why. If this does, the lead gives the import up.
    with (
        lead,
        ours,
        contextlib.suppress(ConnectionError, KeyboardInterrupt),
        ours.makefile("rb") as requests,
        ours.makefile("wb") as answers,
    ):
        for answer in serve(read_frames(requests), binary, arguments, run):
            write_frames(answers, answer)
    return lead.returncode if lead.returncode >= 0 else 128 - lead.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
