"""Runs Hypertable's comparison on HBase and on Stele.

As in Hypertable's driver, a scan reads a range that was handed to its thread, and popular rows are
scattered. Each thread has one call at a time. Both sides have 384 MiB of write buffers, row Bloom
filters and one version, and their scans do not fill the cache. A batch is a `Table.put` of a list
in HBase, and a BufferedWriter's flush in Stele. The rows come from the same generator and seeds,
and the report compares their fingerprints. HBase's server CPU leaves out the JIT's.

To draw docs/hypertable.svg:
hypertable_report.py build/bench/hypertable.json --plot docs/hypertable.svg
"""

import argparse
import json
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import bench_command
import hypertable_hbase
from bench_command import Round
from harness import MIB, Plan, machine, progress
from hypertable_tests import GROUPS, TABLETS, TITLES
from ycsb_subjects import CACHE_MIB, STELE_MEMORY, hbase_servers

# What hypertable.json holds.
Results = dict[str, Any]
# A group's name, and the rounds of each of its workloads.
Measured = Iterator[tuple[str, dict[str, list[Round]]]]


@dataclass(frozen=True)
class Settings:
    subjects: list[str]
    # For each group to run, the workloads that follow its write.
    groups: dict[str, list[str]]
    cache_bytes: int
    threads: int
    connections: int
    seconds: float
    rounds: int
    warm_up: float
    smoke: bool


def add_options(parser: argparse.ArgumentParser) -> None:
    title = "for the part hypertable, which also takes --subject, --threads and --warm-up"
    add = parser.add_argument_group(title).add_argument
    add("--group", nargs="+", choices=list(GROUPS), default=list(GROUPS), help="which tables")
    add("--test", nargs="+", choices=list(TITLES), default=list(TITLES))
    add("--cache-mib", type=int, help="it sets the sizes of the tables too (default 64)")
    add("--connections", type=int, default=1, help="which the client's threads share")
    add("--test-seconds", type=float, default=1.5, help="the length of one round of a test")


def settings_of(parser: argparse.ArgumentParser, args: argparse.Namespace) -> Settings:
    cache_mib = (1 if args.smoke else 64) if args.cache_mib is None else args.cache_mib
    if not 1 <= cache_mib <= CACHE_MIB or min(args.connections, args.test_seconds) <= 0:
        parser.error(
            f"--cache-mib must be from 1 to {CACHE_MIB}, "
            "and --connections and --test-seconds positive"
        )
    groups = {
        name: [test for test in group.margins if test in args.test and test != "write"]
        for name, group in GROUPS.items()
        if name in args.group and set(group.margins) & set(args.test)
    }
    # HDFS and HBase take longer to start than all the rest of a smoke run.
    chosen = args.subject or (["stele"] if args.smoke else SUBJECTS)
    subjects = [name for name in SUBJECTS if name in chosen]
    if not groups:
        parser.error("no --group has such a --test")
    seconds, warm_up = (0.05, 0) if args.smoke else (args.test_seconds, args.warm_up)
    return Settings(
        subjects=subjects,
        groups=groups,
        cache_bytes=cache_mib * MIB,
        threads=args.threads,
        connections=args.connections,
        seconds=seconds,
        rounds=args.rounds,
        warm_up=warm_up,
        smoke=args.smoke,
    )


def on_hbase(folder: Path, settings: Settings) -> Measured:
    with hypertable_hbase.running(
        folder, settings.cache_bytes, settings.threads, settings.connections
    ) as hbase:
        progress(f"  warming up took {hbase.warm_up(settings.warm_up):.0f} s")
        for name, workloads in settings.groups.items():
            yield name, hbase.measure(name, workloads, settings.seconds, settings.rounds)


def on_stele(folder: Path, settings: Settings) -> Measured:
    memory = ["--memory", STELE_MEMORY, "--cache-size", str(settings.cache_bytes)]
    with hbase_servers.Stele(folder, *memory) as server:
        progress(f"  Stele is process {server.process.pid}")
        for name, workloads in settings.groups.items():
            group = GROUPS[name]
            flags: dict[str, object] = {
                "value-size": group.value_bytes,
                "data-size": group.rows(settings.cache_bytes) * group.row_bytes(),
                "block-size": group.block_bytes,
                "codec": "none",
                "tablets": TABLETS,
                "batch": group.batch_rows(),
                "threads": settings.threads,
                "connections": settings.connections,
                "duration": bench_command.duration(settings.seconds),
            }
            words = bench_command.command(
                hbase_servers.STELE, server.native_address, ["write", *workloads], flags
            )
            progress(f"  {shlex.join(words)}")
            yield name, bench_command.measure(words, server.process, workloads, settings.rounds)


# In the order in which they run.
SUBJECTS = {"hbase": on_hbase, "stele": on_stele}


def measure(plan: Plan, settings: Settings) -> Results:
    results: Results = {"machine": machine(), "settings": asdict(settings), "subjects": {}}
    for subject in settings.subjects:
        progress(f"Hypertable's comparison: starting {subject}")
        started = time.monotonic()
        # It stays after a failure, for the sake of the logs.
        folder = Path(tempfile.mkdtemp(prefix=f"hypertable-{subject}-", dir=plan.data.resolve()))
        for name, found in SUBJECTS[subject](folder, settings):
            for workload, samples in found.items():
                rates = ", ".join(f"{bench_command.rate(sample):,.0f}" for sample in samples)
                progress(f"  {workload}, {GROUPS[name].title}: {rates} rows a second")
            results["subjects"].setdefault(subject, {})[name] = found
            # After each group, so that a later failure loses nothing.
            (plan.build / "bench/hypertable.json").write_text(json.dumps(results, indent=1) + "\n")
        shutil.rmtree(folder)
        progress(f"  {subject} took {time.monotonic() - started:.0f} s")
    return results
