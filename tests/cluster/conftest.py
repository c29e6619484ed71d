"""Servers that the tests share, and a cluster on them for each test."""

from contextlib import ExitStack

import pytest
from cluster_harness import Cluster, DirectoryStore, Etcd, HdfsStore, MinioStore


@pytest.fixture(scope="module")
def etcd(tmp_path_factory):
    with Etcd(tmp_path_factory.mktemp("etcd")) as server:
        yield server


@pytest.fixture
def directory(tmp_path):
    with DirectoryStore(tmp_path / "store") as store:
        yield store


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with MinioStore(tmp_path_factory.mktemp("minio")) as store:
        yield store


@pytest.fixture
def hdfs(tmp_path):
    with HdfsStore(tmp_path / "hdfs") as store:
        yield store


@pytest.fixture
def new_cluster(tmp_path, etcd, directory):
    with ExitStack() as clusters:

        def start(nodes=3, etcd=etcd, store=directory, log_store=None, flags=()):
            # Unless a test wants otherwise, tablets are spread by their number alone.
            flags = {"--busy-rate": 1_000_000, **dict(flags)}
            cluster = clusters.enter_context(Cluster(tmp_path, etcd, store, log_store, flags))
            # Shown if the test fails.
            clusters.callback(lambda: print(cluster.logs()))
            if nodes:
                cluster.add_nodes(nodes)
            return cluster

        yield start
