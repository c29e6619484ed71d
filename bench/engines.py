"""Stele's engine beside RocksDB.

A row is stored in three ways. Stele has one family, and uses the public API for every read and
write; its one inner call is Engine::Settle, which waits for compactions. With a key for each cell,
RocksDB updates by a put and reads by a prefix seek. With a packed row, it updates by a get and a
put, and reads by a get. Every workload runs under both of its styles of compaction.

Each engine has a process of its own. A read visits every cell, and adds both ends of its qualifier
and value to a checksum. The last updates of each round are read back, and the flush that follows
them is not timed. Zipf's exponent is 0.99, with the popular rows scattered. A round lasts for at
least one full scan.

On both sides, indexes and filters are charged to the cache, a full scan under direct I/O does not
fill it, memtables flush at 64 MiB, every level is compressed, one version is kept, and background
work has no rate limit. Each has its distribution's LZ4: Debian's 1.9.4 for Stele, and a newer one
for RocksDB. That is linked statically, and its log is given the hardware CRC32C that conda-forge's
build lacks.

To profile, run `--part cached --engine stele --workload read-uniform --keep`. That prints the
engine's own command, which takes workloads as arguments:

    perf record -g build/bench/stele_bench --engine=stele \\
      --at=build/bench/data/cached-250000-stele --rows=250000 --cache=512M --seconds=10 \\
      warm-all read-uniform
"""

import shutil
from collections import defaultdict
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from harness import (
    MIB,
    ROW_BYTES,
    Child,
    Plan,
    Sample,
    median,
    progress,
    rate,
    start,
    table,
    verdict,
)

# A column of the report shows the best of its engines, row by row.
COLUMNS = {
    "Stele": ["stele"],
    "Key per cell": ["cells-leveled", "cells-universal"],
    "Packed row": ["packed-leveled", "packed-universal"],
}
ENGINES = [engine for engines in COLUMNS.values() for engine in engines]


@dataclass(frozen=True)
class Workload:
    title: str
    # The least that Stele's rate should be, as a multiple of each RocksDB column's.
    targets: tuple[float | None, float | None] = (3.0, 1.0)


# In the order of running. Updates come last, so that reads find the data as it was loaded.
WORKLOADS = {
    "load-batched": Workload("Load, 1 MiB batches (rows)", (None, None)),
    "load": Workload("Load, a write per row"),
    "read-zipfian": Workload("Row read, Zipfian"),
    "read-uniform": Workload("Row read, uniform"),
    "scan-short": Workload("Scan of 50 rows"),
    "scan-full": Workload("Full scan (rows)"),
    "update": Workload("One-cell update", (None, 1.0)),
    "update-sync": Workload("One-cell update, synced", (None, None)),
}
LOADS = ("load-batched", "load")
# The batched load has no target, and would add minutes.
DEFAULT_WORKLOADS = [name for name in WORKLOADS if name != "load-batched"]


@dataclass(frozen=True)
class Setting:
    title: str
    rows: int
    cache_bytes: int
    fits: bool  # In the cache. If not, I/O is direct and a load is long enough to need no repeat.


SETTINGS = {
    "cached": Setting("Within the cache", 250_000, 512 * MIB, fits=True),
    "uncached": Setting("Ten times the cache", 1280 * MIB // ROW_BYTES, 128 * MIB, fits=False),
}

# By workload, then engine.
Results = dict[str, dict[str, list[Sample]]]


def measure(plan: Plan, name: str, engines: list[str], workloads: list[str]) -> Results:
    setting = SETTINGS[name]
    rows = plan.rows(setting.rows)
    results: Results = defaultdict(lambda: defaultdict(list))
    folders = {engine: plan.data / f"{name}-{rows}-{engine}" for engine in engines}

    def launch(engine: str) -> AbstractContextManager[Child]:
        program = "stele_bench" if engine == "stele" else "rocksdb_bench"
        return start(
            plan.build / "bench" / program,
            f"--engine={engine}",
            f"--at={folders[engine]}",
            f"--rows={rows}",
            f"--cache={setting.cache_bytes // MIB}M",
            f"--seconds={plan.seconds}",
            *([] if setting.fits else ["--direct-io"]),
        )

    def run(child: Child, engine: str, workload: str) -> None:
        results[workload][engine].append(sample := child.run(workload))
        progress(f"{name} {workload} {engine}: {rate(sample):,.0f}/s")

    loads = [load for load in LOADS if load in workloads]
    if not loads and not all(folder.exists() for folder in folders.values()):
        loads = ["load"]
    for load in loads:
        for engine in engines * (plan.rounds if setting.fits else 1):
            shutil.rmtree(folders[engine], ignore_errors=True)
            with launch(engine) as child:
                run(child, engine, load)

    # The engines stay open together and take turns, so that a slow spell falls on all of them.
    with ExitStack() as stack:
        children = {}
        for engine in engines:
            child = children[engine] = stack.enter_context(launch(engine))
            results["size"][engine].append(child.run("size"))
            child.run("warm-all" if setting.fits else "warm-zipfian")
        for workload in WORKLOADS:
            if workload in workloads and workload not in LOADS:
                for engine in engines * plan.rounds:
                    run(children[engine], engine, workload)

    for engine, folder in folders.items():
        if plan.keep:
            progress(f"To profile, add workloads to: {children[engine].command}")
        else:
            shutil.rmtree(folder)
    return results


def report(plan: Plan, name: str, results: Results) -> str:
    setting = SETTINGS[name]
    rows = []
    for key, workload in WORKLOADS.items():
        if key not in results:
            continue
        medians = {engine: median(samples, rate) for engine, samples in results[key].items()}
        cells, rates = [], []
        for engines in COLUMNS.values():
            if not (ran := [engine for engine in engines if engine in medians]):
                cells.append("")
                rates.append(0.0)
                continue
            best = max(ran, key=lambda engine: rate(medians[engine]))
            sample = medians[best]
            style = best.partition("-")[2][:1].upper()
            micros = sample["cpu_seconds"] / sample["ops"] * 1e6
            cells.append(f"{rate(sample):,.0f} ({micros:.2f}) {style}".rstrip())
            rates.append(rate(sample))
        for peer, target in zip(rates[1:], workload.targets, strict=True):
            if not rates[0] or not peer:
                cells.append("")
            elif target is None:
                cells.append(f"{rates[0] / peer:.2f}x")
            else:
                cells.append(f"{rates[0] / peer:.2f}x {verdict(rates[0] >= target * peer)}")
        rows.append([workload.title, *cells])

    sizes = {engine: samples[0] for engine, samples in results["size"].items()}
    least = [
        min((sizes[engine]["stored_bytes"] for engine in engines if engine in sizes), default=0)
        for engines in COLUMNS.values()
    ]
    rows.append(["Data files, MiB", *(f"{n / MIB:,.0f}" if n else "" for n in least), "", ""])
    fraction = next(iter(sizes.values()))["value_fraction"]
    return (
        f"### {setting.title}\n\n"
        f"{plan.rows(setting.rows):,} rows, whose values LZ4 shrinks to {fraction:.0%}; "
        f"{setting.cache_bytes // MIB} MiB of cache.\n"
        "Operations a second (µs of CPU for each). "
        "L and U mark RocksDB's faster compaction style, leveled or universal.\n\n"
    ) + table(["Workload", *COLUMNS, "vs cells (3x)", "vs packed (1x)"], rows)
