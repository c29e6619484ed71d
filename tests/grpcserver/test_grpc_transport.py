"""The Bigtable port as gRPC's own client meets it. transport_test.cc has the raw frames."""

import re
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from bigtable_clients import Stubs, cells_of, fresh_instance, library, refused, set_cell
from cluster_harness import running_cluster
from hbase_servers import Stele

MIB = 1 << 20
ROWS, VALUE_BYTES = 4000, 10_000
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"
# gRPC would otherwise widen its windows, and take in much of what a test means to leave unread.
SMALL_WINDOWS = {"http2.bdp_probe": 0}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Stele(tmp_path_factory.mktemp("stele"), "--memory", "512M") as running:
        yield running


@pytest.fixture(scope="module")
def stubs(server):
    with Stubs(server.bigtable_address) as opened:
        yield opened


def fill(stubs, rows):
    table = stubs.create_table(fresh_instance())
    cell = set_cell("f", b"q", 0, bytes(VALUE_BYTES))
    for first in range(0, rows, 500):
        table.write_rows({b"%05d" % row: [cell] for row in range(first, first + 500)})
    return table


@pytest.fixture(scope="module")
def table(stubs):
    return fill(stubs, ROWS)


def resident_bytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"RssAnon:\s+(\d+) kB", status)[1]) * 1024


def health(stubs, service=b"", **options):
    check = stubs.channel.unary_unary("/grpc.health.v1.Health/Check")
    return check(b"\n%c%s" % (len(service), service), timeout=60, **options)


def test_health_knows_the_services(stubs):
    for service in b"", b"google.bigtable.v2.Bigtable", b"google.longrunning.Operations":
        assert health(stubs, service) == SERVING
    with refused("NOT_FOUND", "nope"):
        health(stubs, b"nope")


def test_a_node_is_not_serving_while_it_is_cut_off_from_the_catalog(tmp_path):
    with (
        running_cluster(tmp_path, nodes=1, flags={"--lease": "2s"}) as cluster,
        Stubs(cluster.nodes[0].bigtable_address) as stubs,
    ):
        watch = stubs.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", timeout=60)
        assert SERVING in watch
        cluster.etcd.freeze()
        try:
            assert next(watch) == health(stubs) == NOT_SERVING
        finally:
            cluster.etcd.thaw()
        assert next(watch) == SERVING


def test_a_stream_that_is_never_half_closed_is_unimplemented(stubs):
    answered = threading.Event()

    def requests():
        yield b""
        answered.wait(60)

    probe = stubs.channel.stream_stream("/google.bigtable.v2.Bigtable/OpenTable")
    with refused("UNIMPLEMENTED", "OpenTable"):
        next(probe(requests(), timeout=30))
    answered.set()


@pytest.mark.parametrize("algorithm", [1, 2], ids=["deflate", "gzip"])
def test_compressed_writes(server, algorithm):
    with Stubs(server.bigtable_address, default_compression_algorithm=algorithm) as stubs:
        table = stubs.create_table(fresh_instance())
        value = b"stele" * MIB
        table.write(b"r", set_cell("f", b"q", 0, value))
        assert table.read() == [(b"r", "f", b"q", 0, value)]


def test_a_request_over_the_limit_is_refused_and_costs_nothing(server, stubs):
    assert health(stubs) == SERVING
    before = resident_bytes(server)
    with refused("RESOURCE_EXHAUSTED", "over the limit"):
        stubs.data.MutateRow(bytes(256 * MIB + 1))
    assert resident_bytes(server) - before < 16 * MIB


def test_bulk_writes_that_together_pass_the_budget_all_arrive(stubs):
    table = stubs.create_table(fresh_instance())
    mutate = stubs.channel.unary_unary("/google.bigtable.v2.Bigtable/MutateRow")
    request = library("google.cloud.bigtable_v2.types").MutateRowRequest.pb()(
        table_name=table.name, row_key=b"r", mutations=[set_cell("f", b"q", 0, bytes(3 * MIB))]
    )
    calls = [mutate.future(request.SerializeToString(), timeout=120) for _ in range(12)]
    assert [call.result() for call in calls] == [b""] * 12


def test_cancelled_scans_do_not_cost_the_connection(server, table):
    with Stubs(server.bigtable_address, **SMALL_WINDOWS) as stubs:
        bystander = stubs.data.ReadRows(table_name=table.name, rows_limit=500)
        first = next(bystander)
        for _ in range(1500):
            scan = stubs.data.ReadRows(table_name=table.name, rows_limit=20)
            scan.initial_metadata()
            scan.cancel()
        assert len(cells_of([first, *bystander])) == 500


def test_stalled_scans_cost_little_and_can_go_on(server, stubs, table):
    assert len(table.keys()) == ROWS
    before = resident_bytes(server)
    with ExitStack() as stack:
        clients = [
            stack.enter_context(Stubs(server.bigtable_address, **SMALL_WINDOWS)) for _ in range(4)
        ]
        scans = [each.data.ReadRows(table_name=table.name) for each in clients for _ in range(25)]
        firsts = [next(scan) for scan in scans]
        one = clients[0].data.ReadRows(table_name=table.name, rows={"row_keys": [b"00007"]})
        assert len(cells_of(one)) == 1
        assert len(table.keys()) == ROWS
        # Together they have 4 GB to read.
        grown = resident_bytes(server) - before
        assert (
            grown < 100 * MIB or "libasan" in Path(f"/proc/{server.process.pid}/maps").read_text()
        )
        assert len(cells_of([firsts[0], *scans[0]])) == ROWS


def test_stopping_ends_open_calls_so_that_clients_retry(stele):
    with Stubs(stele.bigtable_address, **SMALL_WINDOWS) as stubs:
        scan = stubs.data.ReadRows(table_name=fill(stubs, 1000).name)
        watch = stubs.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", timeout=60)
        assert next(watch) == SERVING
        next(scan)
        stele.process.terminate()
        for call in watch, scan:
            with refused("UNAVAILABLE", "stopping"):
                list(call)
    assert stele.process.wait(60) == 0
