"""What the cluster's benchmarks share: real servers, from the tests' harness, and the client."""

import importlib
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import Child, Sample, start
from server import cpu_seconds

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/cluster"))

# The harness has no type annotations.
servers: Any = importlib.import_module("cluster_harness")
Proxy: Any = importlib.import_module("store_proxy").Proxy
# What it raises if a server cannot be installed.
Missing: Any = importlib.import_module("pytest").skip.Exception
Cluster = Any
Node = Any

STORES = {"directory": "Directory", "minio": "MinIO", "hdfs": "HDFS"}


@dataclass
class Client:
    child: Child
    samples: list[dict[str, object]]

    def run(self, *words: object) -> Sample:
        """Has it carry out one of the commands that head its source, such as cluster_client.cc."""
        command = " ".join(map(str, words))
        sample = self.child.ask(command)
        self.samples.append({"command": command, **sample})
        return sample


@dataclass
class Rig:
    data: Path
    smoke: bool
    store: str = "minio"
    writers: int = 1
    unflushed: list[int] = field(default_factory=list)
    samples: list[dict[str, object]] = field(default_factory=list)

    def size(self, full: int, smoke: int) -> int:
        return smoke if self.smoke else full

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """It stays after a failure, for the sake of the logs."""
        folder = Path(tempfile.mkdtemp(dir=self.data))
        yield folder
        shutil.rmtree(folder)

    @contextmanager
    def client(self, *target: object, program: str = "cluster_bench") -> Iterator[Client]:
        with start(servers.STELE.parent / "bench" / program, *target) as child:
            yield Client(child, self.samples)

    @contextmanager
    def connected(
        self,
        nodes: int,
        store: str | None = None,
        memory: str | None = None,
        program: str = "cluster_bench",
    ) -> Iterator[tuple[Cluster, Client]]:
        """With servers of its own, and the other settings of `stele serve` at their defaults."""
        settings = {"store": store or self.store, "flags": {"--memory": memory, "--threads": None}}
        with (
            self.folder() as folder,
            servers.running_cluster(folder, nodes, **settings) as cluster,
            self.client("connect", cluster.addresses(), program=program) as client,
        ):
            yield cluster, client


def cpu_of(process: Any) -> float:
    return cpu_seconds(Child(process, str(process.args)))


def cpu_of_each(nodes: Sequence[Node]) -> list[float]:
    return [cpu_of(node.process) for node in nodes]


def cpu_since(before: Sequence[float], nodes: Sequence[Node]) -> list[float]:
    return [now - then for now, then in zip(cpu_of_each(nodes), before, strict=True)]


def without_failures(traffic: Sample) -> Sample:
    if traffic["failures"]:
        raise SystemExit(f"{traffic['failures']:.0f} of {traffic['ops']:.0f} calls failed")
    return traffic
