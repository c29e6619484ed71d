"""The Bigtable API beside Google's emulator and bare gRPC.

The bare grpc-go server has a pool of goroutines and fixed windows. The one on gRPC's C core
(bare_grpc.cc) has the minimal stack and mimalloc. A row has a 16-byte key, and LZ4 about halves
its cells. A bulk write is of every row of an empty table in random order, 1,000 to an ApplyBulk.
A short scan has both ends given, a point read is uniform, and a single write is of a new row.

Each round has a new table, on which the servers take turns at each workload, and ends by reading
all of it back. A server's CPU counts until it has come to rest. Stele's reads follow a flush, and
so are of cell files, through a cache that holds them all.
"""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from cluster_rig import cpu_of, servers
from harness import STEP_TIMEOUT_SECONDS, Child, Plan, Sample, progress, rate, start, table, verdict

sys.path += [str(servers.TESTS / name) for name in ("hbase", "bigtable")]

# The tests' harnesses have no type annotations.
bigtable_clients: Any = importlib.import_module("bigtable_clients")
bigtable_servers: Any = importlib.import_module("bigtable_servers")

MAX_SHARE_OF_EMULATOR = 0.5
MAX_RATIO_TO_BARE = 1.3
STELE, EMULATOR, BARE_GO, BARE_C = "Stele", "Emulator", "Bare grpc-go", "Bare C core"
STELE_MEMORY = "2G"
# The Go programs collect garbage a quarter as often as by default, which spares their CPU.
GO_SETTINGS = {"GOGC": "400"}
# The rows of each load, by the cells of 100 bytes in each.
ROWS_BY_CELLS = {10: 100_000, 1: 250_000}
# A server is at rest once it takes less than this share of a core for this long.
REST_SHARE, REST_SECONDS = 0.05, 0.04


@dataclass(frozen=True)
class Workload:
    title: str
    command: str  # Of tests/bigtable/go/bench/workloads.go.
    callers: int
    has_target: bool = True

    @property
    def writes(self) -> bool:
        return self.command.endswith("write")


# In the order in which they run on each table.
WORKLOADS = [
    Workload("Bulk write", "bulk-write", 4),
    Workload("Full scan", "full-scan", 1),
    Workload("Scan of 50 rows", "short-scan", 16),
    Workload("Point read, 1 caller", "point-read", 1),
    Workload("Point read, 16 callers", "point-read", 16),
    Workload("Single write", "write", 16, has_target=False),
]

# The rounds of each subject, by workload, by the cells in a row.
Results = dict[int, dict[str, dict[str, list[Sample]]]]


@dataclass(frozen=True)
class Subject:
    name: str
    server: Any  # Its process.
    client: Child
    flush: list[object] | None = None  # The command, less the table.

    @property
    def is_bare(self) -> bool:
        return self.name in (BARE_GO, BARE_C)

    def send(self, command: str, table_id: str, callers: int = 1, seconds: float = 0) -> Sample:
        return self.client.ask(f"{command} {table_id} {callers} {seconds}")

    def cpu_at_rest(self) -> float:
        """So that a compaction or a collection counts against the work that caused it."""
        deadline = time.monotonic() + STEP_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            before = cpu_of(self.server)
            time.sleep(REST_SECONDS)
            if cpu_of(self.server) - before < REST_SHARE * REST_SECONDS:
                return before
        raise SystemExit(f"{self.name} never came to rest")

    def measure(self, workload: Workload, table_id: str, seconds: float) -> Sample:
        command = "canned-read" if self.is_bare else workload.command
        if not workload.writes:
            self.send(command, table_id, workload.callers, seconds / 8)
        server, client = self.cpu_at_rest(), cpu_of(self.client.process)
        sample = self.send(command, table_id, workload.callers, seconds)
        sample["client_micros"] = (cpu_of(self.client.process) - client) / sample["ops"] * 1e6
        if workload.writes and self.flush:
            words = [*map(str, self.flush), f"/p/i/{table_id}"]
            subprocess.run(words, check=True, timeout=STEP_TIMEOUT_SECONDS)
        sample["server_micros"] = (self.cpu_at_rest() - server) / sample["ops"] * 1e6
        return sample


@contextmanager
def running_subjects(plan: Plan, cells: int, rows: int) -> Iterator[list[Subject]]:
    program = bigtable_clients.go_program("bench")
    with patch.dict(os.environ, GO_SETTINGS), ExitStack() as stack:
        enter = stack.enter_context
        folder = Path(
            enter(tempfile.TemporaryDirectory(prefix="bigtable-", dir=plan.data.resolve()))
        )

        def client(address: str) -> Child:
            environment = bigtable_clients.environment(address)
            return enter(start(program, "call", cells, rows, environment=environment))

        stele = enter(bigtable_servers.Stele(folder / "stele", "--memory", STELE_MEMORY))
        flush = [plan.build / "stele", "flush", "--connect", stele.native_address]
        emulator = enter(bigtable_servers.Emulator(folder / "emulator"))
        subjects = [
            Subject(STELE, stele.process, client(stele.bigtable_address), flush),
            Subject(EMULATOR, emulator.process, client(emulator.bigtable_address)),
        ]
        reply = folder / "reply"
        reply.write_bytes(subprocess.check_output([program, "reply", str(cells)]))
        bare = {BARE_GO: [program, "bare"], BARE_C: [plan.build / "bench/bare_grpc_bench"]}
        for name, command in bare.items():
            server = enter(start(*command, reply, server=True))
            address = f"127.0.0.1:{server.read_line().strip()}"
            subjects.append(Subject(name, server.process, client(address)))
        progress("  " + ", ".join(f"{s.name} is process {s.server.pid}" for s in subjects))
        yield subjects


def run_round(
    subjects: list[Subject], table_id: str, seconds: float
) -> Iterator[tuple[Workload, Subject, Sample]]:
    databases = [subject for subject in subjects if not subject.is_bare]
    for subject in databases:
        subject.send("create", table_id)
    for workload in WORKLOADS:
        for subject in subjects if workload.command == "point-read" else databases:
            yield workload, subject, subject.measure(workload, table_id, seconds)
    for subject in databases:
        subject.send("verify", table_id)
        subject.send("drop", table_id)


def measure(plan: Plan) -> Results:
    results: Results = {}
    for cells, full_rows in ROWS_BY_CELLS.items():
        results[cells] = {workload.title: {} for workload in WORKLOADS}
        progress(f"Bigtable: {plan.rows(full_rows):,} rows of {cells} x 100 bytes")
        with running_subjects(plan, cells, plan.rows(full_rows)) as subjects:
            for number in range(plan.rounds):
                for workload, subject, sample in run_round(subjects, f"t{number}", plan.seconds):
                    results[cells][workload.title].setdefault(subject.name, []).append(sample)
                    micros = sample["server_micros"]
                    progress(f"  {workload.title}, {subject.name}: {micros:.2f} µs of server CPU")
                subjects.reverse()  # So that none always goes first.
    return results


def judgement(workload: Workload, micros: dict[str, float]) -> str:
    if BARE_GO in micros:
        ratio, most = micros[STELE] / min(micros[BARE_GO], micros[BARE_C]), MAX_RATIO_TO_BARE
    else:
        ratio, most = micros[STELE] / micros[EMULATOR], MAX_SHARE_OF_EMULATOR
    return f"{ratio:.2f}x" + (f" ({most}x) {verdict(ratio <= most)}" if workload.has_target else "")


def report_workload(workload: Workload, rounds: dict[str, list[Sample]]) -> Iterator[list[str]]:
    micros = {name: median(s["server_micros"] for s in samples) for name, samples in rounds.items()}
    for name, samples in rounds.items():
        yield [
            f"{workload.title}: {name}",
            f"{median(map(rate, samples)):,.0f}",
            *(f"{median(s[key] for s in samples) * 1e3:,.2f}" for key in ("p50", "p99")),
            f"{median(s['client_micros'] for s in samples):.2f}",
            f"{micros[name]:.2f}",
            judgement(workload, micros) if name == STELE else "",
        ]


def report(plan: Plan, results: Results) -> str:
    header = [
        "Workload",
        "Rows/s",
        "p50 ms",
        "p99 ms",
        "Client µs",
        "Server µs",
        "vs peer (target)",
    ]
    sections = []
    for cells, workloads in results.items():
        rows = [row for w in WORKLOADS for row in report_workload(w, workloads[w.title])]
        sections.append(
            f"### The Bigtable API, rows of {cells} cell{'s' * (cells > 1)}\n\n"
            f"{plan.rows(ROWS_BY_CELLS[cells]):,} rows, with 100 bytes in each cell. "
            "CPU is for each row, and latency for each call.\n"
            "The peer is the cheaper bare server for point reads, and otherwise the emulator.\n\n"
            + table(header, rows)
        )
    return "\n".join(sections)
