"""What the benchmarks of indexes share. index_client.cc lists the client's commands.

A road is a chain of eight segments on a square map. Three in four are short streets on the grid of
one of 300 towns of skewed sizes, and the rest wind through the countryside. A point on a road is a
vertex of a random segment. Points off the roads, and those of the nearest, are by turns beside a
random segment and anywhere.
"""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cluster_rig import Client, Cluster, Rig, servers
from harness import MIB, Child, Sample, progress, start

T = TypeVar("T")

PROGRAM = "index_bench"
SEGMENTS = 2_250_000
STORED_BYTES_PER_SEGMENT = 80  # Roughly, with the index.
IMPORTED_TABLET_BYTES = 512 * MIB  # Half the default split size.
WINDOW_PERCENTS = [0.002, 0.02, 0.2, 1, 4]
TITLES = {
    "point-hit": "Point, on a road",
    "point-miss": "Point, off the roads",
    "nearest": "Nearest 10",
    **{f"window-{percent}": f"Window of {percent}%" for percent in WINDOW_PERCENTS},
}
PLACES = {"direct": "Direct I/O", "minio": "MinIO", "hdfs": "HDFS"}


@dataclass(kw_only=True)
class IndexRig(Rig):
    scale: float
    rounds: int
    tablets: int | None
    places: list[str]
    clustered: bool
    chart: Path

    def rows(self, full: int) -> int:
        return max(1000, round(full * self.scale))

    def queries(self, full: int) -> int:
        return self.size(full, min(full, 10))

    def turns(self, subjects: Sequence[T]) -> Iterator[T]:
        """Each once in every round, and backwards in every other, so that drift favours none."""
        for number in range(self.rounds):
            yield from reversed(subjects) if number % 2 else subjects

    def embedded(self, folder: Path, *options: object) -> AbstractContextManager[Client]:
        return self.client("open", folder, *options, program=PROGRAM)

    @contextmanager
    def served(self, folder: Path, *flags: str) -> Iterator[tuple[Child, Client]]:
        serve = [servers.STELE, "serve", f"--data={folder}", "--port=0", *flags]
        serve += [f"--{name}-port=off" for name in ("hbase", "thrift", "bigtable", "http")]
        with start(*serve, server=True) as server:
            address = server.read_address()
            with self.client("connect", address, program=PROGRAM) as client:
                yield server, client

    @contextmanager
    def on_store(self, store: str) -> Iterator[tuple[Cluster, Client]]:
        """One node with no disk cache, so that every read that Explain counts goes to the store."""
        flags = {"--memory": "2G", "--threads": None, "--disk-cache": 0}
        with (
            self.folder() as folder,
            servers.running_cluster(folder, 1, store=store, flags=flags) as cluster,
            self.client("connect", cluster.addresses(), program=PROGRAM) as client,
        ):
            yield cluster, client

    def create_roads(self, client: Client, rows: int, name: str = "roads", node: int = 0) -> None:
        tablets = self.tablets or rows * STORED_BYTES_PER_SEGMENT // IMPORTED_TABLET_BYTES + 1
        client.run("create", name, rows, tablets, node)

    def index_roads(self, client: Client, rows: int, name: str = "roads", node: int = 0) -> Sample:
        """Makes a compacted table with an index, and gives its sizes."""
        progress(f"loading and indexing {rows:,} segments as {name}")
        self.create_roads(client, rows, name, node)
        load_compacted(client, "wkb")
        client.run("index", "spatial")
        return client.run("sizes")


def load_compacted(client: Client, payload: str) -> None:
    client.run("load", payload)
    sizes = client.run("sizes")
    if sizes["files"] > sizes["tablets"]:
        client.run("compact")


def layout(sizes: Sample) -> str:
    """Such as "1 tablet and 1 file"."""
    counts = {noun: sizes[f"{noun}s"] for noun in ("tablet", "file")}
    return " and ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def same_answers(what: str, samples: Sequence[Sample]) -> None:
    answers = {(sample["rows"], sample["checksum"]) for sample in samples}
    if len(answers) != 1:
        raise SystemExit(f"{what}: the answers differ: (rows, checksum) are {sorted(answers)}")


def check_entries(trees: Sample, rows: int) -> None:
    if trees["entries"] != rows:
        raise SystemExit(f"the files' indexes have {trees['entries']:,} entries, not {rows:,}")


def each(sample: Sample, *keys: str) -> float:
    """Their sum, for one query or row."""
    return sum(sample[key] for key in keys) / sample["ops"]


def middle(samples: Sequence[Sample], *keys: str) -> float:
    """The median of `each`."""
    return statistics.median(each(sample, *keys) for sample in samples)


def micros(samples: Sequence[Sample], key: str = "seconds") -> float:
    return middle(samples, key) * 1e6


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.1f}"
