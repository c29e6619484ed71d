"""HQL, HBase's Java client, Thrift and the Bigtable API all see the same cells.

Each has a class here with the same methods. Times are in nanoseconds, whatever the client's unit.
"""

import re
import subprocess
import time
from contextlib import closing

import pytest
from bigtable_clients import Table, refused, set_cell
from bigtable_writes import add, aggregate, append, delete_column, increment, int64, modify
from hbase_servers import STELE, java_command
from thrift_clients import connect

INSTANCE = "projects/stele/instances/default"
NAMES = ("hql", "hbase", "thrift", "bigtable")
MILLI = 1_000_000
MOMENT = 1_700_000_000_123 * MILLI
AWKWARD = b"\x00\xff\t\n\\'\xc3:"


class Hql:
    tick = 1

    def __init__(self, server):
        self.address = server.native_address

    def run(self, statement):
        command = [STELE, "shell", "--connect", self.address]
        result = subprocess.run(command, input=f"{statement};".encode(), capture_output=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def create(self, table):
        self.run(f"CREATE TABLE {table} (f)")

    def put(self, table, row, qualifier, value, nanos=None):
        fields = [f"x'{field.hex()}'" for field in (row, b"f:" + qualifier, value)]
        stamp = "" if nanos is None else f"{nanos}, "
        self.run(f"INSERT INTO {table} VALUES ({stamp}{', '.join(fields)})")

    def delete(self, table, row, qualifier):
        self.run(f"DELETE f:x'{qualifier.hex()}' FROM {table} WHERE ROW = x'{row.hex()}'")

    def versions(self, table, row, qualifier):
        dump = self.run(f"DUMP TABLE {table}").split(b"\n")
        lines = [line.split(b"\t") for line in dump if line and not line.startswith(b"#")]
        cells = [(int(stamp), *map(unescaped, rest)) for stamp, *rest in lines]
        column = b"f:" + qualifier
        return [(nanos, value) for nanos, *place, value in cells if place == [row, column]]


def unescaped(field):
    escapes = {b"0": b"\0", b"t": b"\t", b"n": b"\n", b"\\": b"\\"}
    return re.sub(rb"\\(.)", lambda match: escapes[match[1]], field)


class HBase:
    tick = MILLI

    def __init__(self, process):
        self.process = process

    def ask(self, *words):
        line = ",".join(word.hex() if isinstance(word, bytes) else str(word) for word in words)
        print(line, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"the client failed at {line}"
        return answer.strip()

    def create(self, table):
        self.ask("create", table, "f")

    def put(self, table, row, qualifier, value, nanos=None):
        self.ask("put", table, "f", row, qualifier, value, "" if nanos is None else nanos // MILLI)

    def increment(self, table, row, qualifier, amount):
        return int(self.ask("increment", table, "f", row, qualifier, amount))

    def delete(self, table, row, qualifier):
        self.ask("delete", table, "f", row, qualifier)

    def versions(self, table, row, qualifier):
        cells = [cell.split(",") for cell in self.ask("get", table, "f", row, qualifier).split()]
        return [(int(millis) * MILLI, bytes.fromhex(value)) for millis, value in cells]


class Thrift:
    tick = MILLI

    def __init__(self, connection):
        self.connection = connection

    def create(self, table):
        self.connection.create_table(table, {"f": {"max_versions": 10}})

    def put(self, table, row, qualifier, value, nanos=None):
        millis = None if nanos is None else nanos // MILLI
        self.connection.table(table).put(row, {b"f:" + qualifier: value}, millis)

    def increment(self, table, row, qualifier, amount):
        return self.connection.table(table).counter_inc(row, b"f:" + qualifier, amount)

    def delete(self, table, row, qualifier):
        self.connection.table(table).delete(row, [b"f:" + qualifier])

    def versions(self, table, row, qualifier):
        cells = self.connection.table(table).cells(row, b"f:" + qualifier, include_timestamp=True)
        return [(millis * MILLI, value) for value, millis in cells]


class Bigtable:
    tick = 1000

    def __init__(self, stubs):
        self.stubs = stubs

    def table(self, table):
        return Table(self.stubs, f"{INSTANCE}/tables/{table}")

    def create(self, table, families=("f",), **fields):
        self.stubs.create_table(INSTANCE, families, table, **fields)

    def put(self, table, row, qualifier, value, nanos=None):
        micros = -1 if nanos is None else nanos // 1000
        self.table(table).write(row, set_cell("f", qualifier, micros, value))

    def append(self, table, row, qualifier, suffix):
        """The result's microseconds and value."""
        return modify(self.table(table), row, append("f", qualifier, suffix))[0][3:]

    def increment(self, table, row, qualifier, amount):
        [cell] = modify(self.table(table), row, increment("f", qualifier, amount))
        return int.from_bytes(cell[4], "big", signed=True)

    def add(self, table, row, qualifier, amount, nanos):
        self.table(table).write(row, add("f", qualifier, nanos // 1000, amount))

    def delete(self, table, row, qualifier, start_micros=0, end_micros=0):
        self.table(table).write(row, delete_column("f", qualifier, start_micros, end_micros))

    def versions(self, table, row, qualifier):
        cells = self.table(table).read(rows={"row_keys": [row]})
        return [(micros * 1000, value) for _, _, name, micros, value in cells if name == qualifier]


@pytest.fixture(scope="module")
def clients(server, stubs):
    command = java_command("CellDesk", server.address)
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java,
        closing(connect(server.thrift_port)) as connection,
    ):
        made = (Hql(server), HBase(java), Thrift(connection), Bigtable(stubs))
        yield dict(zip(NAMES, made, strict=True))
        java.kill()


@pytest.fixture(scope="module", params=(*NAMES, "micros"))
def shared(request, clients):
    """The name of a table that was made through one of the interfaces."""
    if request.param == "micros":
        clients["bigtable"].create("of_micros", granularity="MICROS")
    else:
        clients[request.param].create(f"of_{request.param}")
    return f"of_{request.param}"


def assert_all_see(clients, table, row, qualifier, versions):
    """Each client gets the timestamps cut to its own unit."""
    for name, client in clients.items():
        expected = [(nanos - nanos % client.tick, value) for nanos, value in versions]
        assert client.versions(table, row, qualifier) == expected, name


@pytest.mark.parametrize("name", NAMES)
def test_what_one_writes_and_deletes_all_see(clients, shared, name):
    writer, row = clients[name], name.encode() + AWKWARD
    versions = [(MOMENT + MILLI, AWKWARD), (MOMENT, b""), (MILLI, b"early")]
    for nanos, value in versions:
        writer.put(shared, row, AWKWARD, value, nanos)
    assert_all_see(clients, shared, row, AWKWARD, versions)
    writer.delete(shared, row, AWKWARD)
    assert_all_see(clients, shared, row, AWKWARD, [])


@pytest.mark.parametrize("name", NAMES)
def test_all_agree_on_the_servers_time(clients, shared, name):
    before = time.time_ns()
    clients[name].put(shared, b"now", name.encode(), b"v")
    [(nanos, _)] = clients["hql"].versions(shared, b"now", name.encode())
    assert before - before % MILLI <= nanos <= time.time_ns()
    assert_all_see(clients, shared, b"now", name.encode(), [(nanos, b"v")])


def test_each_replaces_anothers_version(clients, shared):
    for name, client in clients.items():
        client.put(shared, b"same", b"q", name.encode(), MOMENT)
        assert_all_see(clients, shared, b"same", b"q", [(MOMENT, name.encode())])


def test_increments_build_on_each_other(clients, shared):
    clients["hql"].put(shared, b"count", b"n", int64(100))
    assert clients["hbase"].increment(shared, b"count", b"n", 20) == 120
    assert clients["bigtable"].increment(shared, b"count", b"n", 3) == 123
    assert clients["thrift"].increment(shared, b"count", b"n", -200) == -77
    for client in clients.values():
        assert client.versions(shared, b"count", b"n")[0][1] == int64(-77)


def test_all_add_to_a_counter_of_hql(clients):
    hql, bigtable = clients["hql"], clients["bigtable"]
    hql.run("CREATE TABLE counters (f COUNTER)")
    hql.put("counters", b"r", b"n", b"+5")
    assert bigtable.increment("counters", b"r", b"n", 10) == 15
    assert clients["hbase"].increment("counters", b"r", b"n", 100) == 115
    bigtable.add("counters", b"r", b"n", 1000, MOMENT)
    assert clients["thrift"].increment("counters", b"r", b"n", -1) == 1114
    for name, client in clients.items():
        values = [value for _, value in client.versions("counters", b"r", b"n")]
        assert values == [b"1114" if name == "hql" else int64(1114)], name

    with refused("INVALID_ARGUMENT", "8 bytes"):
        bigtable.put("counters", b"r", b"n", b"short")
    with refused("INVALID_ARGUMENT", "append"):
        bigtable.append("counters", b"r", b"n", b"x")
    with refused("FAILED_PRECONDITION", "whole"):
        bigtable.delete("counters", b"r", b"n", end_micros=1000)
    bigtable.put("counters", b"r", b"n", int64(7))
    assert [value for _, value in hql.versions("counters", b"r", b"n")] == [b"7"]
    bigtable.delete("counters", b"r", b"n", end_micros=2**62)
    assert_all_see(clients, "counters", b"r", b"n", [])


def test_all_read_a_sum(clients):
    clients["bigtable"].create("sums", {"f": aggregate("sum")})
    for amount in (40, 2):
        clients["bigtable"].add("sums", b"r", b"n", amount, MOMENT)
    for name, client in clients.items():
        assert client.versions("sums", b"r", b"n") == [
            (MOMENT, b"42" if name == "hql" else int64(42))
        ]


def test_a_coarser_timestamp_stands_for_its_whole_interval(clients):
    hql, bigtable = clients["hql"], clients["bigtable"]
    hql.create("fine")
    versions = [(MOMENT + 1500, b"c"), (MOMENT + 999, b"b"), (MOMENT + 1, b"a")]
    for nanos, value in versions:
        hql.put("fine", b"r", b"q", value, nanos)
    assert bigtable.versions("fine", b"r", b"q") == [(MOMENT + 1000, b"c"), (MOMENT, b"b")]
    assert clients["hbase"].versions("fine", b"r", b"q") == [(MOMENT, b"c")]

    bigtable.put("fine", b"r", b"q", b"d", MOMENT)
    assert hql.versions("fine", b"r", b"q") == [versions[0], (MOMENT, b"d")]
    micros = MOMENT // 1000
    bigtable.delete("fine", b"r", b"q", start_micros=micros + 1, end_micros=micros + 2)
    assert hql.versions("fine", b"r", b"q") == [(MOMENT, b"d")]

    future = 2 * MOMENT + 1234
    hql.put("fine", b"r", b"later", b"x", future)
    cell = bigtable.append("fine", b"r", b"later", b"y")
    assert cell == (future // 1000, b"xy")
    assert hql.versions("fine", b"r", b"later") == [(future, b"xy")]
    with refused("INVALID_ARGUMENT", "does not fit"):
        bigtable.put("fine", b"r", b"q", b"v", 2**63 + 1000)


def test_a_delete_with_no_range_reaches_before_1970(clients):
    hql, bigtable = clients["hql"], clients["bigtable"]
    hql.create("old")
    hql.put("old", b"r", b"q", b"v", -MILLI)
    bigtable.delete("old", b"r", b"q", end_micros=1000)
    assert hql.versions("old", b"r", b"q") == [(-MILLI, b"v")]
    bigtable.delete("old", b"r", b"q")
    assert hql.versions("old", b"r", b"q") == []


def test_an_append_ahead_of_all_microseconds_still_answers(clients):
    clients["hbase"].create("far")
    clients["hbase"].put("far", b"r", b"q", b"x", 2**62 * MILLI)
    cell = clients["bigtable"].append("far", b"r", b"q", b"y")
    assert cell == ((2**63 - 1) // 1000 * 1000, b"xy")
    assert clients["hbase"].versions("far", b"r", b"q") == [(2**62 * MILLI, b"xy")]


def test_raw_timestamps_pass_unconverted(clients):
    hql, bigtable = clients["hql"], clients["bigtable"]
    hql.run("CREATE TABLE ids (f) TIMESTAMP_UNIT raw")
    bigtable.table("ids").write(b"r", set_cell("f", b"q", 2**63 - 2, b"v"))
    assert hql.versions("ids", b"r", b"q") == [(2**63 - 2, b"v")]
    assert clients["hbase"].ask("get", "ids", "f", b"r", b"q") == f"{2**63 - 2},76"


def test_the_first_write_wins_in_a_family_that_is_oldest_first(clients):
    hql, bigtable = clients["hql"], clients["bigtable"]
    hql.run("CREATE TABLE firsts (f TIME_ORDER DESC MAX_VERSIONS 1)")
    for offset, value in ((2, b"second"), (1, b"first"), (3, b"third")):
        bigtable.put("firsts", b"r", b"q", value, MOMENT + offset * MILLI)
    assert_all_see(clients, "firsts", b"r", b"q", [(MOMENT + MILLI, b"first")])
    with refused("INVALID_ARGUMENT", "oldest first"):
        bigtable.increment("firsts", b"r", b"n", 1)
