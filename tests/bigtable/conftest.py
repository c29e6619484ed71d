"""One Stele for each module, and an instance of its own for each test.

bigtable_clients.py says how to use what these give. A test that kills its server or needs flags
starts its own, with the `stele` fixture or hbase_servers.Stele, and opens `Stubs` on it.
"""

import pytest
from bigtable_clients import Stubs, classic_client, data_client, fresh_instance
from hbase_servers import Stele


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Stele(tmp_path_factory.mktemp("stele")) as running:
        yield running


@pytest.fixture(scope="module")
def stubs(server):
    """Bare calls to `server`: stubs.data.ReadRows(...), stubs.admin.GetTable(...)."""
    with Stubs(server.bigtable_address) as opened:
        yield opened


@pytest.fixture
def instance():
    """projects/p/instances/ID, which has no tables."""
    return fresh_instance()


@pytest.fixture
def instance_id(instance):
    return instance.rpartition("/")[2]


@pytest.fixture
def table(stubs, instance):
    """A bigtable_clients.Table in `instance`. Its families are f and g, which keep everything."""
    return stubs.create_table(instance)


@pytest.fixture
def classic(server, instance_id):
    """`instance` in the classic client: classic.table(table.id)."""
    client = classic_client(server.bigtable_address)
    yield client.instance(instance_id)
    client.table_data_client.transport.close()
    client.table_admin_client.transport.close()


@pytest.fixture
def data(server):
    """The newer, synchronous data client: data.get_table(instance_id, table.id)."""
    with data_client(server.bigtable_address) as client:
        yield client
