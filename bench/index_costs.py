"""What an index saves a look-up, and what it costs in writes and in memory.

A look-up is of unique values of 16 bytes, beside the same query with IndexUse::kNever, whose answer
must be equal. A row is only that cell, which favours the scan.

Writes are of the same rows in random order, with and without one index. Memtables are small, so
that a short load causes flushes and compactions. A row is the engine benchmark's ten cells, one of
them in the indexed family, or at worst only the indexed cell.
"""

import os
from collections import defaultdict
from collections.abc import Callable

from harness import MIB, Child, Sample, progress, table, verdict
from index_rig import (
    IndexRig,
    check_entries,
    each,
    layout,
    load_compacted,
    megabytes,
    micros,
    same_answers,
)
from server import cpu_seconds, field

LOOKUP_ROWS = 10_000_000
MIN_LOOKUP_RATIO = 1000
LOOKUPS = {"equal": ("Equality", 20_000), "prefix": ("Prefix", 5000), "range": ("Range", 100)}

MAX_WRITE_RISE = 0.25
FLUSH_MIB = 16
BATCHED_ROWS = {"typical": 200_000, "lone": 1_000_000}
SYNCED_ROWS = 4000
ROW_TITLES = {"typical": "10 cells", "lone": "Only that cell"}
# The title, the index, and the payload for each kind of row.
WRITES = [
    ("Value", "value", {"typical": "field", "lone": "token"}),
    ("Qualifier", "qualifier", {"typical": "word", "lone": "mark"}),
    ("Spatial, WKB", "spatial", {"typical": "wkb", "lone": "wkb"}),
    ("Spatial, WKT", "spatial", {"typical": "wkt", "lone": "wkt"}),
]

MEMORY_ENTRIES = 40_000_000
MEMORY_MIB = 128
CACHE_BYTES = MEMORY_MIB * MIB * 31 // 32 * 7 // 8  # The rest is for the port, and for buffers.
MEMORY_QUERIES = {"point-hit": 20_000, "nearest": 4000, "window-0.002": 100}


def lookup(rig: IndexRig) -> str:
    rows = rig.rows(LOOKUP_ROWS)
    lines = []
    with rig.folder() as folder, rig.embedded(folder, "memory", 2048) as client:
        progress(f"loading and indexing {rows:,} rows")
        client.run("create", "tokens", rows, 1, 0)
        load_compacted(client, "token")
        client.run("index", "value")
        client.run("cache")
        os.sync()
        for kind, (title, full) in LOOKUPS.items():
            count = rig.queries(full)
            client.run("query", kind, 0, count)  # To cache its leaves.
            searches: list[Sample] = []
            scans: list[Sample] = []
            for number in range(rig.rounds):
                searches.append(client.run("query", kind, 0, count))
                scans.append(client.run("query", kind, number, 1, "scan"))
                same_answers(title, [scans[-1], client.run("query", kind, number, 1)])
            ratio = micros(scans) / micros(searches)
            lines.append(
                [
                    title,
                    f"{each(searches[0], 'rows'):,.1f}",
                    f"{micros(searches):,.1f}",
                    f"{micros(scans):,.0f}",
                    f"{ratio:,.0f}x" + f" {verdict(ratio >= MIN_LOOKUP_RATIO)}" * (kind == "equal"),
                ]
            )
        sizes = client.run("sizes")
    return (
        "### A value look-up\n\n"
        f"{rows:,} rows of one cell in {layout(sizes)}, embedded and cached.\n\n"
    ) + table(["Query", "Rows", "Index µs", "Scan µs", f"Ratio ({MIN_LOOKUP_RATIO:,}x)"], lines)


def cost_of_each(rig: IndexRig, write: Callable[[str, str, str | None], Sample]) -> str:
    """`write` takes the payload, the kind of row, and the index if there is to be one."""
    lines = []
    for row, row_title in ROW_TITLES.items():
        for title, index, payloads in WRITES:
            progress(f"{row_title}: {title}")
            samples = defaultdict(list)
            for used in rig.turns([None, index]):
                os.sync()
                samples[used].append(write(payloads[row], row, used))
            line = [row_title, title]
            for key in ("seconds", "cpu_seconds"):
                plain, indexed = micros(samples[None], key), micros(samples[index], key)
                rise = indexed / plain - 1
                line += [f"{plain:.2f}", f"{indexed:.2f}"]
                line.append(f"{rise:+.0%} {verdict(rise < MAX_WRITE_RISE)}")
            lines.append(
                [*line, f"{samples[index][0]['bytes'] / samples[None][0]['bytes'] - 1:+.0%}"]
            )
    target = f"Rise (under {MAX_WRITE_RISE:.0%})"
    header = ["Row", "Index", "µs", "With it", target, "CPU µs", "With it", target, "Stored"]
    return table(header, lines)


def writes(rig: IndexRig) -> str:
    rows = {row: rig.rows(full) for row, full in BATCHED_ROWS.items()}

    def write(payload: str, row: str, index: str | None) -> Sample:
        with rig.folder() as folder, rig.embedded(folder, "flush", FLUSH_MIB) as client:
            client.run("create", "rows", rows[row], 1, 0)
            if index:
                client.run("index", index)
            sample = client.run("write", payload, row, "batched")
            check_entries(client.run("trees"), rows[row] if index else 0)
            return sample | {"bytes": client.run("sizes")["bytes"]}

    return (
        "### What an index costs batched writes\n\n"
        f"{rows['typical']:,} rows of 10 cells or {rows['lone']:,} of one, embedded, until no "
        f"flush or compaction is due. A tablet flushes at {FLUSH_MIB} MiB. Times are for a row.\n\n"
    ) + cost_of_each(rig, write)


def synced_writes(rig: IndexRig) -> str:
    rows = rig.size(SYNCED_ROWS, 10)

    def write(payload: str, row: str, index: str | None) -> Sample:
        client.run("create", "rows", rows, 1, 0)
        if index:
            client.run("index", index)
        before = cpu_seconds(server)
        sample = client.run("write", payload, row, "synced")
        sample["cpu_seconds"] = rig.samples[-1]["server_seconds"] = cpu_seconds(server) - before
        sample["bytes"] = client.run("sizes")["bytes"]
        client.run("drop")
        return sample

    with rig.folder() as folder, rig.served(folder) as (server, client):
        write("field", "typical", None)  # To warm up.
        return (
            "### What an index costs synced writes\n\n"
            f"{rows:,} rows go to a server one at a time, and are flushed. Times are for a row, "
            "and the CPU is the server's.\n\n"
        ) + cost_of_each(rig, write)


def memory(rig: IndexRig) -> str:
    rows = rig.rows(MEMORY_ENTRIES)
    budget = f"--memory={MEMORY_MIB}M"

    def resident(server: Child, label: str) -> int:
        count = field(server, "status", label) * 1024
        rig.samples.append({label: count})
        return count

    with rig.folder() as folder:
        progress(f"loading {rows:,} segments")
        with rig.embedded(folder) as client:
            rig.create_roads(client, rows)
            client.run("load", "wkb")
        progress("building the index")
        with rig.served(folder, budget) as (server, client):
            client.run("use", "roads", rows)
            seconds = client.run("index", "spatial")["seconds"]
            building = resident(server, "VmHWM")
        with rig.embedded(folder) as client:
            check_entries(trees := client.run("trees"), rows)
        progress("querying")
        with rig.served(folder, budget) as (server, client):
            client.run("use", "roads", rows)
            sizes = client.run("sizes")
            idle = resident(server, "VmRSS")
            asked = [client.run("query", k, 0, rig.queries(n)) for k, n in MEMORY_QUERIES.items()]
            after, peak = resident(server, "VmRSS"), resident(server, "VmHWM")
    figures = {
        "The table's files": sizes["bytes"],
        "The index's leaves": trees["leaf_bytes"],
        "The index's inner nodes": trees["inner_bytes"],
        f"Peak resident while building, which took {seconds:.1f} s": building,
        "The cache of a new server, which holds the inner nodes too": CACHE_BYTES,
        "Resident at its start": idle,
        f"Resident after {sum(sample['ops'] for sample in asked):,} queries": after,
        "Peak resident during them": peak,
        "Growth beyond the cache": max(after - idle - CACHE_BYTES, 0),
    }
    return (
        "### The memory of an index\n\n"
        f"{rows:,} segments in {layout(sizes)}, under `stele serve {budget}`.\n\n"
    ) + table(["What", "MB"], [[title, megabytes(count)] for title, count in figures.items()])
