"""One Stele for each module, and a table of its own for each test."""

import itertools
from contextlib import closing

import pytest
from hbase_servers import Stele
from thrift_clients import connect

_serials = itertools.count()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Stele(tmp_path_factory.mktemp("stele")) as running:
        yield running


@pytest.fixture
def connection(server):
    with closing(connect(server.thrift_port)) as opened:
        yield opened


@pytest.fixture
def table(connection):
    """Its families are f and g."""
    name = f"t{next(_serials)}"
    connection.create_table(name, {"g": {}, "f": {}})
    return connection.table(name)
