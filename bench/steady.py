"""Whether reads stay quick beside heavy work, and costs flat as a table grows."""

import argparse
import base64
import json
import os
import random
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bench_command
from bench_command import Round, server_micros
from harness import MIB, ROW_BYTES, Child, Plan, median, progress, start, table, verdict
from ycsb_subjects import hbase_servers, run_quietly

MOST_SLOWDOWN = 2
MOST_RISE = 1.25
GETS_A_SECOND = 2000
READ_ROWS = 256_000
# Of the server whose reads are timed, as a multiple of the table.
CACHES = {"Within the cache": 4, "Four times the cache": 0.25}

BASE_BYTES = 64 * MIB
# What each case multiplies by ten.
GROWTHS = {"Base": None, "10x data": "data-size", "10x tablets": "tablets", "10x width": "columns"}
COSTS = {
    "write": "Cell of a batch",
    "scan": "Cell of a scan",
    "read-uniform": "Get of a cell",
    "update": "Put of a cell",
}

# What the part adds to results.json.
Results = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    studies: list[str]
    seconds: float


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for the part steady").add_argument
    add("--study", nargs="+", choices=["latency", "cost"], default=["latency", "cost"])


def settings_of(args: argparse.Namespace) -> Settings:
    return Settings(args.study, 0.05 if args.smoke else 1)


@contextmanager
def serving(plan: Plan, *flags: str) -> Iterator[Any]:
    with (
        tempfile.TemporaryDirectory(prefix="steady-", dir=plan.data.resolve()) as folder,
        hbase_servers.Stele(Path(folder), "--memory", "2G", *flags) as server,
    ):
        progress(f"  Stele is process {server.process.pid}")
        yield server


def write_records(path: Path, rows: int) -> None:
    """Half as many as the table has. Their keys lie between its own, from end to end."""
    dice = random.Random(0)
    with path.open("wb") as records:
        records.write(b"key,value\n")
        for row in range(0, rows, 2):
            value = base64.b64encode(dice.randbytes(ROW_BYTES * 3 // 4))
            records.write(b"%020dx,%s\n" % (row, value))


def next_round(reader: Child) -> Round:
    sample: Round = json.loads(reader.read_line())
    return sample


def rounds_beside(reader: Child, command: list[object], rounds: int) -> Results:
    """Repeats the command with no pause, until those rounds are over and it has run to its end."""
    enough = threading.Event()

    def repeat() -> list[float]:
        times: list[float] = []
        while not (times and enough.is_set()):
            began = time.monotonic()
            # As if on another machine, the command takes no processor that others want.
            run_quietly("chrt", "--idle", "0", *command)
            times.append(time.monotonic() - began)
        return times

    samples = []
    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            next_round(reader)  # It began before the command.
            samples = [next_round(reader) for _ in range(rounds)]
        finally:
            enough.set()
        # Or else these would be taken for rounds of what comes next.
        while not repeating.done():
            next_round(reader)
        return {"rounds": samples, "command_seconds": repeating.result()}


def measure_latency(plan: Plan, settings: Settings, cache_share: float) -> Results:
    rows = plan.rows(READ_ROWS)
    data_bytes = rows * (20 + ROW_BYTES)
    rounds = plan.rounds
    stele = hbase_servers.STELE
    with serving(plan, "--cache-size", str(round(cache_share * data_bytes))) as server:
        records = server.data.with_name("records.csv")
        write_records(records, rows)
        flags: dict[str, object] = {
            "value-size": ROW_BYTES,
            "data-size": data_bytes,
            "tablets": 4,
            "threads": 4,
            "rate": GETS_A_SECOND,
            "duration": bench_command.duration(2 * settings.seconds),
            "rounds": 1_000_000,
        }
        where = f"--connect={server.native_address}"
        words = bench_command.command(stele, server.native_address, ["read-uniform"], flags)
        with start(*words) as reader:
            name = next_round(reader)["table"]
            next_round(reader)  # The load's compaction is over.
            # It reads every row, and so fills the cache.
            with ThreadPoolExecutor(1) as pool:
                query = f"SELECT * FROM '{name}' WHERE VALUE REGEXP '^none$'"
                filling = pool.submit(run_quietly, stele, "shell", where, "-e", query)
                while not filling.done():
                    next_round(reader)
                filling.result()
            next_round(reader)
            results: Results = {"Quiet": {"rounds": [next_round(reader) for _ in range(rounds)]}}
            compact = [stele, "compact", name, where]
            results["Major compaction"] = rounds_beside(reader, compact, rounds)
            load = [stele, "import", records, f"--table={name}", "--key=key", where]
            load.append(f"--temp-dir={records.parent}")
            results["Import"] = rounds_beside(reader, load, rounds)
            # Even at the lowest priority, the command delays a thread that wakes on its core.
            aside = ["taskset", "--cpu-list", min(os.sched_getaffinity(0)), *load]
            results["Import, run off the reserved core"] = rounds_beside(reader, aside, rounds)
            reader.process.send_signal(signal.SIGINT)
    return results


def measure_cost(plan: Plan, settings: Settings, grown: str | None) -> Results:
    base = {"data-size": max(MIB, round(BASE_BYTES * plan.scale)), "tablets": 8, "columns": 10}
    shape = {name: size * (10 if name == grown else 1) for name, size in base.items()}
    flags: dict[str, object] = {
        **shape,
        "value-size": 100,
        "durability": "os",
        "duration": bench_command.duration(settings.seconds),
    }
    workloads = [name for name in COSTS if name != "write"]
    # Gets fill the cache, and ten times the blocks take that much longer.
    lead_ins = 10 if grown == "data-size" else 1
    with serving(plan) as server:
        words = bench_command.command(hbase_servers.STELE, server.native_address, workloads, flags)
        found = bench_command.measure(words, server.process, workloads, plan.rounds, lead_ins)
    return {"columns": shape["columns"], "workloads": found}


def measure(plan: Plan, settings: Settings) -> Results:
    results: Results = {"latency": {}, "cost": {}}
    for title, cache_share in CACHES.items() if "latency" in settings.studies else []:
        progress(f"Steady reads: {title}")
        results["latency"][title] = measure_latency(plan, settings, cache_share)
    for title, grown in GROWTHS.items() if "cost" in settings.studies else []:
        progress(f"Steady costs: {title}")
        results["cost"][title] = measure_cost(plan, settings, grown)
    return results


def p99(sample: Round) -> float:
    return float(sample["reads"]["p99_us"])


def report_latency(cases: Results) -> str:
    rows = []
    for title, works in cases.items():
        quiet = p99(median(works["Quiet"]["rounds"], p99))
        for work, found in works.items():
            sample: Round = median(found["rounds"], p99)
            figures = (sample["reads"]["p50_us"], p99(sample), max(map(p99, found["rounds"])))
            cells = [f"{it:,.0f}" for it in figures]
            if times := found.get("command_seconds"):
                ratio = p99(sample) / quiet
                judged = f"{ratio:.2f}x {verdict(ratio <= MOST_SLOWDOWN)}"
                rows.append(["", work, *cells, f"{sum(times) / len(times):.1f}", judged])
            else:
                rows.append([title, work, *cells, "", ""])
    header = ["Table", "Beside", "p50, µs", "p99, µs", "Worst round's p99", "Each takes, s"]
    return f"### Reads beside heavy work\n\n{GETS_A_SECOND:,} gets a second.\n\n" + table(
        [*header, f"p99 / quiet ({MOST_SLOWDOWN}x)"], rows
    )


def report_cost(cases: Results) -> str:
    rows = []
    for workload, title in COSTS.items():
        base, *grown = (
            server_micros(median(case["workloads"][workload], server_micros))
            / (case["columns"] if workload in ("write", "scan") else 1)
            for case in cases.values()
        )
        rises = [f"{it:.3f}, {it / base:.2f}x {verdict(it / base <= MOST_RISE)}" for it in grown]
        rows.append([title, f"{base:.3f}", *rises])
    return (
        "### Costs as a table grows\n\n"
        f"µs of server CPU. The target is at most {MOST_RISE}x the base.\n\n"
    ) + table(["Operation", *cases], rows)


def report(results: Results) -> str:
    parts = (("latency", report_latency), ("cost", report_cost))
    return "\n".join(write(results[name]) for name, write in parts if results[name])
