"""Runs YCSB against one subject after another.

ycsb/Driver.java keeps one JVM warm for all of a subject's phases. Maven has none of YCSB's
bindings, so ycsb/ has two. HBase's makes the calls of YCSB's own over one shared Connection: a Get
of the family, a Put, and a Scan with caching and a PageFilter. MariaDB's has a connection for each
thread, and statements prepared on the server.

Each subject runs alone, on new data. The phases first repeat on a scratch table until the JIT is
nearly idle, and each mix is led in until that holds again. The load runs for the length of a mix or
for half of the records, and the buffered load writes the rest; a load's throughput leaves out its
flush. The loaded values are those of YCSB's `dataintegrity`, the same for every subject. Those of
the mixes are random, since YCSB has no seed for them.

The DataNode or InnoDB must count a sync for each write of a lone writer. Embedded Stele has no such
counter, and is not checked here.

To draw docs/ycsb.svg: ycsb_report.py build/bench/ycsb.json --plot docs/ycsb.svg
"""

import argparse
import json
import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from harness import Child, Plan, Sample, machine, progress, rate, start
from ycsb_subjects import MAX_THREADS, SUBJECTS, Subject, hbase_servers, store_servers
from ycsb_usage import cpu_by_process, jvm_flags, memory_of
from ycsb_workloads import (
    BESIDE_MARIADB,
    LOADS,
    MAX_SCAN_ROWS,
    MIXES,
    SWEPT,
    Properties,
    core,
    multi_get,
)

SOURCES = Path(__file__).resolve().parent / "ycsb"
RECORDS = 200_000
SWEEP_THREADS = [1, 4, 8, 16, 32, MAX_THREADS]
# The JVMs count as warm once their compilers take less than this share of a core.
WARM_JIT_SHARE = 0.1
# A new table or mix makes them compile again.
MAX_LEAD_INS = 15
REWRITTEN_ROWS = 500
SYNCED_WRITES = 300
SYNC_COUNT_LAG_SECONDS = 15

# What ycsb.json holds.
Results = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    subjects: list[str]
    mixes: list[str]
    records: int
    threads: int
    seconds: float
    warm_up: float
    smoke: bool


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for the part ycsb").add_argument
    add("--subject", nargs="+", choices=list(SUBJECTS), help="stele is the embedded one")
    mixes = [*MIXES, "sweep"]
    add("--mix", nargs="*", choices=mixes, default=mixes, help="what to run after the loads")
    add("--records", type=int, help=f"rows of 1 KB (default {RECORDS:,}, times --scale)")
    add("--threads", type=int, default=16, help="of the client")
    add("--mix-seconds", type=float, default=5, help="how long to measure each mix")
    add("--warm-up", type=float, default=120, help="the most seconds to wait for the JVMs' JIT")


def settings_of(parser: argparse.ArgumentParser, args: argparse.Namespace, plan: Plan) -> Settings:
    records = plan.rows(RECORDS) if args.records is None else args.records
    if records < 1000 or args.mix_seconds <= 0 or not 1 <= args.threads <= MAX_THREADS:
        parser.error(
            f"--records must be at least 1000, --threads from 1 to {MAX_THREADS}, "
            "and --mix-seconds positive"
        )
    # HDFS and HBase take longer to start than all the rest of a smoke run.
    chosen = args.subject or (["stele", "mariadb"] if args.smoke else SUBJECTS)
    subjects = [name for name in SUBJECTS if name in chosen]
    seconds, warm_up = (0.2, 0) if args.smoke else (args.mix_seconds, args.warm_up)
    return Settings(subjects, args.mix, records, args.threads, seconds, warm_up, args.smoke)


@dataclass
class Table:
    """One table of a subject, as the client's JVM reaches it. See ycsb/Driver.java."""

    name: str
    client: Child
    subject: Subject
    threads: int
    rows: int = 0

    def send(self, command: str, properties: Properties | None = None) -> Sample:
        common = {
            "table": self.name,
            "threadcount": self.threads,
            "recordcount": self.rows,
            # It ends no phase here. It sizes the room that Zipfian keys leave for new rows.
            "operationcount": self.rows,
            "hdrhistogram.percentiles": "50,99,99.9",
        }
        words = common | self.subject.properties | (properties or {})
        line = " ".join([command, *(f"{name}={value}" for name, value in words.items())])
        sample = self.client.ask(line)
        check(sample, line)
        self.rows += int(sample.get("INSERT Return=OK", 0))
        return sample

    def load(self, workload: str, until_rows: int, seconds: float | None = None) -> Sample:
        span: Properties = {"insertstart": self.rows, "recordcount": until_rows}
        span["phase.operations"] = until_rows - self.rows
        if seconds:
            span["maxexecutiontime"] = seconds
        sample = self.send("load", LOADS[workload].properties | span)
        # Outside the client's clock, since it polls for the end, but inside the count of CPU.
        self.send("flush")
        return sample

    def run(self, mix: str, seconds: float, threads: int | None = None) -> Sample:
        limits = {"maxexecutiontime": seconds, "threadcount": threads or self.threads}
        return self.send("run", MIXES[mix].properties | limits)

    def read_first(self, rows: int, verify: bool) -> None:
        """Only those that were loaded or rewritten, and not updated since, can be verified."""
        span = {"insertcount": rows, "phase.operations": math.ceil(rows / 100)}
        checks = {"dataintegrity": verify}
        sample = self.send("run", multi_get(100, "sequential") | span | checks)
        if verify and sample.get("VERIFY Return=OK", 0) < rows:
            raise SystemExit(f"YCSB did not verify all of {rows} rows: {sample}")

    def rewrite_first(self, rows: int, threads: int, verifiable: bool) -> None:
        """With the values that they were loaded with, or else with random ones."""
        values = {"dataintegrity": verifiable, "writeallfields": True}
        span = {"phase.operations": rows, "threadcount": threads}
        self.send("run", core("sequential", update=1) | values | span)

    def cpu(self) -> Sample:
        return cpu_by_process(self.subject.processes | {"Client": self.client.process})

    @contextmanager
    def measured(self, title: str, results: Results) -> Iterator[Sample]:
        """Adds to the sample the seconds of CPU that each process took meanwhile."""
        sample: Sample = {}
        os.sync()  # So that nobody pays for the write-back of what ran before.
        before = self.cpu()
        yield sample
        cpu = {name: now - before[name] for name, now in self.cpu().items()}
        results[title] = {**sample, "cpu": cpu}
        micros = sum(cpu[name] for name in self.subject.processes) / sample["ops"] * 1e6
        progress(f"  {title}: {rate(sample):,.0f} a second, {micros:,.1f} µs of server CPU each")


def check(sample: Sample, command: str) -> None:
    failures = {k: n for k, n in sample.items() if "Return=" in k and not k.endswith("=OK")}
    if failures or sample.get("ops") == 0:
        raise SystemExit(f"YCSB reports {failures or 'no operations'} for: {command}")
    # The lengths are uniform, and only the end of the table cuts one short.
    scans = sample.get("ROWS-OF-A-SCAN Operations", 0)
    if scans > 300 and sample["ROWS-OF-A-SCAN AverageLatency(us)"] < 0.4 * MAX_SCAN_ROWS:
        raise SystemExit(f"scans gave too few rows: {sample}")


def check_syncs(syncs: Callable[[], int], write: Callable[[], object]) -> None:
    """`write` makes SYNCED_WRITES calls from one thread, so none can share another's sync."""
    before = syncs()
    write()
    deadline = time.monotonic() + SYNC_COUNT_LAG_SECONDS
    while (count := syncs() - before) < SYNCED_WRITES:
        if time.monotonic() > deadline:
            raise SystemExit(f"{SYNCED_WRITES} writes, one after another, made {count} syncs")
        time.sleep(0.5)
    progress(f"  {SYNCED_WRITES} writes, one after another, made {count} syncs")


def warm_up(table: Table, settings: Settings, mixes: list[str]) -> float:
    """Goes through all that will be measured, again and again. Returns the seconds it took."""
    table.send("create")
    table.load("load-buffered", max(1000, settings.records // 20))
    if syncs := table.subject.syncs:
        check_syncs(syncs, lambda: table.rewrite_first(SYNCED_WRITES, threads=1, verifiable=False))
    started = time.monotonic()
    while time.monotonic() - started < settings.warm_up:
        round_started, compiling = time.monotonic(), table.cpu()["JIT"]
        table.load("load-buffered", table.rows + settings.records // 100)
        table.load("load", table.rows + settings.records // 100, seconds=0.5)
        for mix in mixes:
            table.run(mix, 0.5)
        share = (table.cpu()["JIT"] - compiling) / (time.monotonic() - round_started)
        progress(f"  warming up: the JIT takes {share:.0%} of a core")
        if share < WARM_JIT_SHARE:
            break
    seconds = time.monotonic() - started
    table.send("drop")
    return seconds


def lead_in(table: Table, mix: str, seconds: float) -> float:
    """Runs a mix without measuring it. Returns the share of a core that the JIT took."""
    started, compiling = time.monotonic(), table.cpu()["JIT"]
    table.run(mix, seconds)
    return float(table.cpu()["JIT"] - compiling) / (time.monotonic() - started)


def run_workloads(table: Table, settings: Settings, mixes: list[str], sweep: bool) -> Results:
    workloads: Results = {}
    points: Results = {}
    table.send("create")
    with table.measured("load", workloads) as sample:
        sample |= table.load("load", settings.records // 2, settings.seconds)
    with table.measured("load-buffered", workloads) as sample:
        sample |= table.load("load-buffered", settings.records)
    table.read_first(settings.records, verify=True)  # This also fills the cache.

    for mix in mixes:
        for _ in range(1 if settings.smoke else MAX_LEAD_INS):
            if lead_in(table, mix, settings.seconds / 5) < WARM_JIT_SHARE:
                break
        with table.measured(mix, workloads) as sample:
            sample |= table.run(mix, settings.seconds)
    for mix in SWEPT if sweep else []:
        for threads in SWEEP_THREADS:
            with table.measured(f"{mix} {threads}", points) as sample:
                sample |= table.run(mix, 0.4 * settings.seconds, threads)

    for verifiable in (False, True):
        table.rewrite_first(REWRITTEN_ROWS, table.threads, verifiable)
    table.read_first(REWRITTEN_ROWS, verify=True)
    return {"workloads": workloads, "sweep": points}


def measure_memory(table: Table) -> dict[str, Sample]:
    table.send("flush")
    table.read_first(table.rows, verify=False)
    memory = {name: memory_of(process) for name, process in table.subject.processes.items()}
    database = next(iter(memory.values()))
    database["cached"] = table.subject.cached_bytes(database, table.rows)
    return memory


@contextmanager
def running_client(folder: Path) -> Iterator[Child]:
    classes = hbase_servers.compile_java(
        SOURCES, store_servers.maven_jars("ycsb", SOURCES / "pom.xml")
    )
    # Next to nothing survives a collection, and this collector has the cheapest barriers.
    jvm = [*hbase_servers.HBASE_JVM, *jvm_flags(768, "Serial"), "-Xmn512m"]
    log_path = folder / "client.log"
    try:
        with (
            log_path.open("w") as log,
            start("java", *jvm, "-cp", classes, "Driver", log=log) as it,
        ):
            yield it
    except SystemExit:
        lines = log_path.read_text().splitlines()
        progress("\n".join([line for line in lines if not line.startswith("DBWrapper")][-60:]))
        progress(f"The logs are in {folder}.")
        raise


def measure_subject(name: str, settings: Settings, data: Path) -> Results:
    mixes = [mix for mix in MIXES if mix in settings.mixes]
    sweep = "sweep" in settings.mixes
    if name == "mariadb":
        mixes, sweep = [mix for mix in mixes if mix in BESIDE_MARIADB], False
    # It stays after a failure, for the sake of the logs.
    folder = Path(tempfile.mkdtemp(prefix=f"ycsb-{name}-", dir=data.resolve()))
    progress(f"YCSB: starting {name}")
    with SUBJECTS[name](folder) as subject, running_client(folder) as client:
        progress("  " + ", ".join(f"{n} is process {p.pid}" for n, p in subject.processes.items()))
        scratch = Table("warmup", client, subject, settings.threads)
        warm_seconds = warm_up(scratch, settings, mixes or SWEPT * sweep)
        table = Table("usertable", client, subject, settings.threads)
        results = run_workloads(table, settings, mixes, sweep)
        results |= {"memory": measure_memory(table), "warm_up_seconds": warm_seconds}
    shutil.rmtree(folder)
    return results


def measure(plan: Plan, settings: Settings) -> Results:
    results: Results = {"machine": machine(), "settings": asdict(settings), "subjects": {}}
    for name in settings.subjects:
        started = time.monotonic()
        results["subjects"][name] = measure_subject(name, settings, plan.data)
        progress(f"  {name} took {time.monotonic() - started:.0f} s")
        # After each subject, so that a later failure loses nothing.
        (plan.build / "bench/ycsb.json").write_text(json.dumps(results, indent=1) + "\n")
    return results
