"""Acknowledged writes last, and one with a token counts once, wherever it is sent again."""

import itertools
import random
import select
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from bigtable_clients import Stubs, Table, library, refused, set_cell
from bigtable_servers import restarted
from bigtable_writes import add, aggregate, bulk, check, entry, increment, int64, modify
from cluster_harness import run, running_cluster, steady_port, wait_until

INSTANCE = "projects/stele/instances/default"
FAMILIES = {"f": {}, "sum": aggregate("sum")}
ONE = add("sum", b"n", 0, 1)
KEYS = [b"%02d" % number for number in range(40)]
ENTRIES = [entry(key, ONE, token=b"token " + key) for key in KEYS]


@pytest.fixture
def table(stubs, instance):
    return stubs.create_table(instance, FAMILIES)


def counts(table):
    return {cell[0]: int.from_bytes(cell[4], "big") for cell in table.read() if cell[1] == "sum"}


def resend_some(table, rng):
    """Half of ENTRIES in another order, and one by itself."""
    some = rng.sample(ENTRIES, len(ENTRIES) // 2)
    assert bulk(table, some) == ["OK"] * len(some)
    table.stubs.data.MutateRow(table_name=table.name, **rng.choice(ENTRIES))
    assert counts(table) == dict.fromkeys(KEYS, 1)


def test_a_token_counts_once_for_each_row_and_table(stubs, instance, table):
    other = stubs.create_table(instance, FAMILIES)
    for _, target, key in itertools.product(range(2), (table, other), (b"a", b"b")):
        target.write(key, ONE, idempotency={"token": b"8 bytes!"})
    table.write(b"a", ONE, idempotency={"token": b"8 bytes!" + bytes(1000)})
    assert (counts(table), counts(other)) == ({b"a": 2, b"b": 1}, {b"a": 1, b"b": 1})


def test_entries_with_and_without_tokens_mix(table):
    entries = [
        entry(b"a", ONE),
        entry(b"b", ONE, token=b"the first"),
        entry(b"b", add("none", b"n", 0, 1), token=b"the second"),
        entry(b"b", ONE, token=b"the third"),
        entry(b"c", ONE),
        entry(b"c", ONE),
        entry(b"b", ONE, token=b"the first"),
    ]
    for _ in range(2):
        assert bulk(table, entries) == ["OK", "OK", "NOT_FOUND", "OK", "OK", "OK", "OK"]
    assert counts(table) == {b"a": 2, b"b": 2, b"c": 4}


def test_one_token_cannot_stand_for_two_writes_of_a_row(table):
    first, other = (entry(b"r", add("sum", b"n", 0, n), token=b"8 bytes!") for n in (1, 2))
    with refused("INVALID_ARGUMENT", "one idempotency token"):
        bulk(table, [entry(b"a", ONE), first, other])
    assert bulk(table, [first, first]) == ["OK", "OK"]
    assert counts(table) == {b"r": 1}


def test_sendings_that_race_count_once(table):
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(bulk, [table] * 6, [ENTRIES] * 6)) == [["OK"] * len(KEYS)] * 6
    assert counts(table) == dict.fromkeys(KEYS, 1)


@pytest.mark.parametrize("token", [b"", b"7 bytes"])
def test_a_short_token_is_malformed(table, token):
    with refused("INVALID_ARGUMENT", "8 bytes"):
        table.write(b"a", ONE, idempotency={"token": token})
    with refused("INVALID_ARGUMENT", "8 bytes"):
        bulk(table, [entry(b"a", ONE), entry(b"b", ONE, token=token)])
    assert table.read() == []


def test_an_attempt_that_began_too_long_ago_is_refused(table):
    now = int(time.time())
    starts = {b"late": now - 16 * 60, b"recent": now - 10 * 60, b"skewed": now + 999, b"zero": 0}
    entries = [
        entry(key, ONE, token=bytes(8), start_time={"seconds": start})
        for key, start in starts.items()
    ]
    with refused("FAILED_PRECONDITION", "start_time"):
        table.stubs.data.MutateRow(table_name=table.name, **entries[0])
    assert bulk(table, entries) == ["FAILED_PRECONDITION", "OK", "OK", "OK"]
    assert list(counts(table)) == [b"recent", b"skewed", b"zero"]


def test_tokens_outlast_a_kill_and_all_upkeep(stele):
    rng = random.Random(1)
    with Stubs(stele.bigtable_address) as stubs:
        assert bulk(stubs.create_table(INSTANCE, FAMILIES, "t"), ENTRIES) == ["OK"] * len(KEYS)
    with restarted(stele) as again, Stubs(again.bigtable_address) as stubs:
        table = Table(stubs, f"{INSTANCE}/tables/t")
        resend_some(table, rng)
        for command, *row in (["flush"], ["split", "20"], ["compact"], ["merge", "20"]):
            result = run(command, "--connect", again.native_address, "t", *row)
            assert result.returncode == 0, result.stderr
            resend_some(table, rng)


def test_acknowledged_writes_survive_a_kill(stele):
    cell = set_cell("f", b"q", 0, b"v")
    ways = [
        lambda table, key: table.write(key, cell),
        lambda table, key: table.write_rows({b"!": [cell], key: [cell], b"~": [cell]}),
        lambda table, key: check(table, key, if_false=[cell]),
        lambda table, key: modify(table, key, increment("f", b"n", 1)),
    ]
    acknowledged, under_way = [], threading.Semaphore(0)

    def write_until_killed(table, way):
        for number in range(100_000):
            key = b"%d.%d" % (way, number)
            try:
                ways[way](table, key)
            except library("grpc").RpcError:
                return
            acknowledged.append(key)
            if number == 30:
                under_way.release()

    with Stubs(stele.bigtable_address) as stubs, ThreadPoolExecutor(len(ways)) as pool:
        table = stubs.create_table(INSTANCE, FAMILIES, "t", splits=[b"2"])
        writers = pool.map(write_until_killed, [table] * len(ways), range(len(ways)))
        began = all(under_way.acquire(timeout=60) for _ in ways)
        stele.kill()
        list(writers)
        assert began
    with restarted(stele) as again, Stubs(again.bigtable_address) as stubs:
        assert set(acknowledged) <= set(Table(stubs, table.name).keys())


def test_any_node_takes_any_write_and_knows_every_token(tmp_path):
    with running_cluster(tmp_path, nodes=0, flags={"--lease": "2s"}) as cluster:
        ports = [steady_port(), steady_port()]
        nodes = [cluster.new_node({"--bigtable-port": port}).start() for port in ports]
        cluster.wait_until_settled()
        with Stubs(f"127.0.0.1:{ports[0]}") as near, Stubs(f"127.0.0.1:{ports[1]}") as far:
            name = f"{INSTANCE}/tables/t"
            first, second = Table(near, name), Table(far, name)
            near.create_table(INSTANCE, FAMILIES, "t", splits=[b"20"])
            cluster.output("hold", "t")
            for row, node in zip(("00", "20"), nodes, strict=True):
                cluster.output("move", "t", row, node.address)
            assert bulk(first, ENTRIES) == ["OK"] * len(KEYS)
            rng = random.Random(1)
            resend_some(second, rng)

            plain = [
                entry(key, set_cell("f" if int(key) % 3 else "none", b"q", 0, b"v")) for key in KEYS
            ]
            assert bulk(first, plain) == ["OK" if n % 3 else "NOT_FOUND" for n in range(len(KEYS))]
            for key in KEYS[-3:]:
                is_set = check(
                    first, key, {"value_regex_filter": b"v"}, [set_cell("f", b"c", 0, b"")]
                )
                assert is_set == (int(key) % 3 != 0)
            assert modify(first, b"38", increment("f", b"n", 5))[0][4] == int64(5)
            with refused("FAILED_PRECONDITION"):
                modify(first, b"38", increment("f", b"q", 5))

            nodes[1].kill()
            resend_some(first, rng)
            assert modify(first, b"38", increment("f", b"n", 1))[0][4] == int64(6)


class SlowRelay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as etcd, suppress(OSError):
            for end in (etcd, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select([self.request, etcd], [], [])[0][0]
                if source is etcd:
                    time.sleep(self.server.delay_seconds)
                if not (data := source.recv(1 << 20)):
                    return
                (self.request if source is etcd else etcd).sendall(data)


@contextmanager
def slow_way_to(etcd):
    """What etcd sends this way is late by `delay_seconds`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SlowRelay) as relay:
        relay.target, relay.daemon_threads, relay.delay_seconds = etcd.url.split(":"), True, 0
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A cluster with its master first, the Stubs of each node, and the second's way to etcd."""
    folder, ports = tmp_path_factory.mktemp("pair"), [steady_port(), steady_port()]
    with (
        running_cluster(folder, nodes=0, flags={"--lease": "60s"}) as cluster,
        slow_way_to(cluster.etcd) as relay,
    ):
        for port, etcd in zip(ports, (None, f"127.0.0.1:{relay.server_address[1]}"), strict=True):
            cluster.new_node({"--bigtable-port": port}, etcd=etcd).start()
            cluster.wait_until_settled()
        with Stubs(f"127.0.0.1:{ports[0]}") as first, Stubs(f"127.0.0.1:{ports[1]}") as second:
            yield cluster, first, second, relay


def test_a_batch_says_in_time_which_entries_a_silent_node_has_left_in_doubt(pair):
    cluster, stubs, *_ = pair
    table = stubs.create_table(INSTANCE, FAMILIES, "halves", splits=[b"20"])
    cluster.output("hold", "halves")
    for row, node in zip(("00", "20"), cluster.nodes, strict=True):
        cluster.output("move", "halves", row, node.address)
    assert table.read() == []
    entries = [*ENTRIES, *(entry(key, set_cell("f", b"q", 0, b"")) for key in (b"00", b"39"))]

    def heard_in_time():
        with suppress(library("grpc").RpcError):
            return bulk(table, entries, timeout=1)

    cluster.nodes[1].pause()
    try:
        codes = wait_until(heard_in_time, timeout=20)
    finally:
        cluster.nodes[1].resume()
    assert codes == ["OK"] * 20 + ["UNAVAILABLE"] * 20 + ["OK", "UNAVAILABLE"]
    assert bulk(table, entries) == ["OK"] * len(entries)
    assert counts(table) == dict.fromkeys(KEYS, 1)


def test_a_node_that_is_behind_looks_again_before_it_refuses(pair):
    cluster, admin, behind, relay = pair
    # A change waits for the nodes that serve the table.
    cluster.output("drain", cluster.nodes[1].address)
    name = admin.create_table(INSTANCE, FAMILIES, "t").name
    table = Table(behind, name)
    table.write(b"a", ONE)
    relay.delay_seconds = 0.05

    def add_family(family):
        admin.admin.ModifyColumnFamilies(name=name, modifications=[{"id": family, "create": {}}])

    def recreate(**fields):
        admin.admin.DeleteTable(name=name)
        admin.create_table(INSTANCE, FAMILIES, "t", **fields)

    add_family("g")
    entries = [entry(b"a", ONE), entry(b"b", set_cell("g", b"q", 0, b""))]
    assert bulk(table, entries) == ["OK", "OK"]
    assert counts(Table(admin, name)) == {b"a": 2}
    add_family("h")
    assert modify(table, b"a", increment("h", b"n", 1))[0][4] == int64(1)
    recreate()
    assert bulk(table, [entry(b"a", ONE), ENTRIES[0]]) == ["OK", "OK"]
    assert counts(Table(admin, name)) == {b"00": 1, b"a": 1}
    recreate()
    assert not check(table, b"a", if_false=[ONE])
    recreate(granularity="MICROS")
    table.write(b"a", add("sum", b"n", 1, 1))
    assert counts(Table(admin, name)) == {b"a": 1}
    admin.admin.DeleteTable(name=name)
    with refused("NOT_FOUND", "Table not found"):
        bulk(table, entries[:1])
    relay.delay_seconds = 0
    cluster.output("drain", "--undo", cluster.nodes[1].address)
