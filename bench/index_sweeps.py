"""The sweeps from which the size of a leaf and the leaves' share of the cache are chosen.

The first has a table for each index_node_bytes, with its rows cached, so that a cold query reads
only leaves. The second has a new process for each index_cache_percent, and a mix of 70% points, 25%
nearest 10 and 5% windows of 0.0002%, at 100,000 places of Zipfian popularity.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from charts import chart
from cluster_rig import Client
from harness import Sample, progress, table
from index_rig import PLACES, SEGMENTS, TITLES, IndexRig, megabytes, micros, middle, same_answers

NODE_SEGMENTS = 1_000_000
NODE_KIB = [1, 2, 4, 8, 16, 32, 64]
# How many queries a round has when warm. Cold ones are fewer, by as much as the store is slower.
NODE_QUERIES = {"point-hit": 4000, "nearest": 2000, "window-0.02": 200}
COLD_DIVISORS = {"direct": 4, "minio": 40, "hdfs": 80}

SHARES = [0, 10, 25, 50, 75, 90]
CACHES_MIB = [16, 48]
WARM_UP_QUERIES = 5000
MIXED_QUERIES = 2000


@dataclass
class Panel:
    title: str
    unit: str
    lines: dict[str, list[float]]


def plot(path: Path, label: str, steps: Sequence[int], panels: Sequence[Panel], log: bool) -> None:
    with chart(path, 3.4) as figure:
        for axes, panel in zip(figure.subplots(1, len(panels)), panels, strict=True):
            for name, values in panel.lines.items():
                axes.plot(steps, values, "o-", markersize=4, label=name)
            axes.set(title=panel.title, xlabel=label, ylabel=panel.unit)
            if log:
                axes.set_xscale("log", base=2)
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter("{x:g}")
            else:
                axes.set_ylim(bottom=0)
            axes.set_xticks(steps, labels=list(map(str, steps)))
            axes.grid(alpha=0.3)
        figure.axes[0].legend(frameon=False)


def table_of(label: str, steps: Sequence[int], panels: Sequence[Panel]) -> str:
    lines = [
        [f"{panel.title}, {panel.unit}", name, *(f"{value:,.2f}" for value in values)]
        for panel in panels
        for name, values in panel.lines.items()
    ]
    return table([label, "", *map(str, steps)], lines)


@contextmanager
def client_in(rig: IndexRig, place: str) -> Iterator[Client]:
    if place == "direct":
        with rig.folder() as folder, rig.embedded(folder, "memory", 2048, "direct") as client:
            yield client
    else:
        with rig.on_store(place) as (_, client):
            yield client


def node_size(rig: IndexRig) -> str:
    rows = rig.rows(NODE_SEGMENTS)
    steps = NODE_KIB[::3] if rig.smoke else NODE_KIB
    panels = {kind: Panel(TITLES[kind], "µs", {}) for kind in NODE_QUERIES}
    inner: dict[int, float] = {}

    def measure(client: Client, name: str, divisor: int, *manner: str) -> None:
        progress(name)
        for kind, full in NODE_QUERIES.items():
            samples = defaultdict(list)
            for kib in rig.turns(steps):
                client.run("use", f"kib{kib}", rows)
                count = rig.queries(max(full // divisor, 20))
                samples[kib].append(client.run("query", kind, 0, count, *manner))
            same_answers(kind, [sample for runs in samples.values() for sample in runs])
            panels[kind].lines[name] = [micros(samples[kib]) for kib in steps]

    places = rig.places or (["direct"] if rig.smoke else ["direct", "minio"])
    for place in places:
        with client_in(rig, place) as client:
            for kib in steps:
                rig.index_roads(client, rows, f"kib{kib}", kib * 1024)
                client.run("cache")
                # Of the same query twice, only the first reads the inner nodes.
                ask = ("query", "point-hit", 0, 1, "explain", "uncached")
                first, second = (client.run(*ask)["index_bytes"] for _ in range(2))
                if not first > second > 0:
                    raise SystemExit("the index was not cold")
                inner[kib] = first - second
            os.sync()
            measure(client, f"Leaves cold, {PLACES[place]}", COLD_DIVISORS[place], "uncached")
            if place == places[0]:
                for kib in steps:
                    client.run("use", f"kib{kib}", rows)
                    client.run("query", "window-100", 0, 1, "count", "forced")
                measure(client, f"Warm, {'embedded' if place == 'direct' else 'from a node'}", 1)
    sizes = Panel("Inner nodes", "KB", {"": [inner[kib] / 1000 for kib in steps]})
    plot(rig.chart, "KiB in a leaf", steps, [*panels.values(), sizes], log=True)
    return (
        f"### The size of a leaf\n\n{rows:,} segments, whose rows are cached throughout.\n\n"
    ) + table_of("KiB in a leaf", steps, [*panels.values(), sizes])


def cache_share(rig: IndexRig) -> str:
    rows = rig.rows(SEGMENTS)
    steps = SHARES[::5] if rig.smoke else SHARES
    panels = {
        ("index_reads", "data_reads"): Panel("All reads", "for a query", {}),
        ("index_reads",): Panel("Reads of the index", "for a query", {}),
    }
    times = Panel("Time", "µs", {})

    def measure(mib: int, share: int) -> list[Sample]:
        """In a new process. No round repeats another's queries, which the cache would remember."""
        warm_up, count = rig.queries(WARM_UP_QUERIES), rig.queries(MIXED_QUERIES)
        with rig.embedded(folder, "cache", mib, "share", share, "direct") as client:
            client.run("use", "roads", rows)
            client.run("query", "mix", 0, warm_up, "explain")
            firsts = range(warm_up, warm_up + rig.rounds * count, count)
            return [client.run("query", "mix", first, count, "explain") for first in firsts]

    with rig.folder() as folder:
        with rig.embedded(folder) as client:
            stored = rig.index_roads(client, rows)["bytes"]
            leaves = client.run("trees")["leaf_bytes"]
        os.sync()
        for mib in CACHES_MIB:
            progress(name := f"{mib} MiB of cache")
            runs = [measure(mib, share) for share in steps]
            same_answers(name, [samples[0] for samples in runs])
            times.lines[name] = [micros(samples) for samples in runs]
            for keys, panel in panels.items():
                panel.lines[name] = [middle(samples, *keys) for samples in runs]
    plot(rig.chart, "The leaves' share, %", steps, [*panels.values(), times], log=False)
    return (
        "### The leaves' share of the cache\n\n"
        f"{rows:,} segments take {megabytes(stored)} MB, of which leaves are {megabytes(leaves)}. "
        "Embedded, with direct I/O.\n\n"
    ) + table_of("The leaves' share, %", steps, [*panels.values(), times])
