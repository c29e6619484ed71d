"""HBase's side of Hypertable's comparison: its server, and the client in hypertable/.

It is tuned as in ycsb_subjects.py, with three changes: scans stream their files, blocks are not
cached as they are written, and a table that gets no gets has no row index.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import ycsb_subjects
from bench_command import Round
from harness import MIB, Child, progress, start
from hypertable_tests import GROUPS, TABLETS, Group
from ycsb import SYNCED_WRITES, WARM_JIT_SHARE, check_syncs
from ycsb_subjects import Subject, hbase_servers
from ycsb_usage import cpu_by_process, jvm_flags

SOURCES = Path(__file__).resolve().parent / "hypertable"
# As in src/workload, where a round's seed comes from its number and its workload's place here.
WORKLOADS = ["write", "scan", "read-sequential", "read-uniform", "read-zipfian"]
SEEDS_OF_A_ROUND = 8
MAX_LEAD_INS = 10
# Rounds that are not measured take their numbers from here, and so read other rows.
FIRST_SPARE_ROUND = 1_000_000
# These are HBase's defaults. Most of these tables outgrow the cache, and a round warms it anyway.
SETTINGS: dict[str, object] = {
    "hbase.rs.cacheblocksonwrite": False,
    "hbase.rs.cachecompactedblocksonwrite": False,
}


@dataclass
class HBase:
    subject: Subject
    client: Child
    cache_bytes: int
    threads: int
    spare_round: int = FIRST_SPARE_ROUND

    def send(self, command: str, table: str, group: Group, **changes: object) -> Round:
        gets = any(name.startswith("read") for name in group.margins)
        words = {
            "table": table,
            "rows": group.rows(self.cache_bytes),
            "value_bytes": group.value_bytes,
            "block_bytes": group.block_bytes,
            "encoding": "ROW_INDEX_V1" if gets else "NONE",
            "regions": TABLETS,
            "threads": self.threads,
            "batch": group.batch_rows(),
            "seconds": 0,
            "seed": 0,
            **changes,
        }
        line = " ".join([command, *(f"{name}={value}" for name, value in words.items())])
        return self.client.ask(line)

    def cpu(self) -> dict[str, float]:
        return cpu_by_process(self.subject.processes | {"Client": self.client.process})

    def run(self, workload: str, table: str, group: Group, seconds: float, number: int) -> Round:
        seed = number * SEEDS_OF_A_ROUND + WORKLOADS.index(workload)
        before = self.cpu()
        sample = self.send(workload, table, group, seconds=seconds, seed=seed)
        cpu = {name: now - before[name] for name, now in self.cpu().items()}
        server_cpu = sum(cpu[name] for name in self.subject.processes)
        return sample | {"server_cpu": server_cpu, "jit_cpu": cpu["JIT"]}

    def run_spare(self, workload: str, table: str, group: Group, seconds: float) -> Round:
        self.spare_round += 1
        return self.run(workload, table, group, seconds, self.spare_round)

    def warm_up(self, most_seconds: float) -> float:
        """Repeats each kind of call on each kind of table. Returns the seconds it took."""
        started = time.monotonic()
        tables = {
            "warm_10": replace(GROUPS["10"], caches=0.05),
            "warm_100": replace(GROUPS["100"], caches=0.1),
            "warm_1000": replace(GROUPS["medium"], caches=1.5),
        }
        for table, group in tables.items():
            self.send("create", table, group)
        assert self.subject.syncs
        batches = {"rows": 2 * SYNCED_WRITES, "batch": 2, "threads": 1}
        check_syncs(
            self.subject.syncs, lambda: self.send("write", "warm_10", tables["warm_10"], **batches)
        )
        while time.monotonic() - started < most_seconds:
            lap_started, compiling = time.monotonic(), self.cpu()["JIT"]
            reads = []
            for table, group in tables.items():
                self.send("write", table, group)
                self.send("compact", table, group)
                for workload in (name for name in group.margins if name != "write"):
                    reads.append(self.run_spare(workload, table, group, 2))
            share = max(
                (self.cpu()["JIT"] - compiling) / (time.monotonic() - lap_started),
                # The waits for compactions must not hide that reads are still being compiled.
                sum(it["jit_cpu"] for it in reads) / sum(it["seconds"] for it in reads),
            )
            progress(f"  warming up: the JIT takes {share:.0%} of a core")
            if share < WARM_JIT_SHARE:
                break
        for table, group in tables.items():
            self.send("drop", table, group)
        return time.monotonic() - started

    def measure(
        self, name: str, workloads: list[str], seconds: float, rounds: int
    ) -> dict[str, list[Round]]:
        """As `stele bench` does it, but a workload may get several rounds to warm up."""
        table, group = f"test_{name}", GROUPS[name]
        self.send("create", table, group)
        os.sync()  # So that nobody pays for the write-back of what ran before.
        found = {"write": [self.run("write", table, group, 0, 0)]}
        if workloads:
            self.send("compact", table, group)
        for workload in sorted(workloads, key=WORKLOADS.index):
            for _ in range(MAX_LEAD_INS):
                lead_in = self.run_spare(workload, table, group, seconds)
                if lead_in["jit_cpu"] / lead_in["seconds"] < WARM_JIT_SHARE:
                    break
            numbers = range(1, rounds + 1)
            found[workload] = [self.run(workload, table, group, seconds, n) for n in numbers]
        self.send("drop", table, group)
        return found


@contextmanager
def running(folder: Path, cache_bytes: int, threads: int, connections: int) -> Iterator[HBase]:
    classes = hbase_servers.compile_java(SOURCES)
    # Batches and the replies of scans live long enough for a copying collector to need room.
    jvm = [*hbase_servers.HBASE_JVM, *jvm_flags(1536, "Parallel"), "-Xmn1g", "-cp", classes]
    with ycsb_subjects.hbase(folder, cache_bytes / MIB, SETTINGS) as subject:
        settings = subject.properties | {"hbase.client.ipc.pool.size": connections}
        pairs = [f"{name}={value}" for name, value in settings.items() if name.startswith("hbase.")]
        log_path = folder / "client.log"
        try:
            with log_path.open("w") as log, start("java", *jvm, "Driver", *pairs, log=log) as it:
                yield HBase(subject, it, cache_bytes, threads)
        except SystemExit:
            progress("\n".join(log_path.read_text().splitlines()[-60:]))
            progress(f"The logs are in {folder}.")
            raise
