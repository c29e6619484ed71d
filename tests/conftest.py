"""Servers that several folders of tests share. Each starts when a test first asks for it."""

import os
from types import SimpleNamespace

import pytest
from hbase_servers import Gateway, HBase, Stele


@pytest.fixture(scope="session")
def real_hbase(tmp_path_factory):
    """Has an `address`. The whole session shares it, so give your tables names of their own."""
    if address := os.environ.get("STELE_TEST_HBASE"):
        yield SimpleNamespace(address=address)
        return
    with HBase(tmp_path_factory.mktemp("hbase")) as server:
        yield server


@pytest.fixture(scope="session")
def real_gateway(real_hbase, tmp_path_factory):
    """The buffered, binary Thrift gateway of `real_hbase`."""
    with Gateway(tmp_path_factory.mktemp("gateway"), real_hbase.address) as server:
        yield server


@pytest.fixture
def stele(tmp_path):
    """An empty Stele that speaks HBase's protocols."""
    with Stele(tmp_path / "stele") as server:
        yield server
