"""Importing from Google's emulator, and from Stele's own Bigtable port."""

import random
import time

import pytest
from bigtable_clients import Stubs, fresh_instance, pb, set_cell
from bigtable_servers import Emulator
from hbase_servers import Stele
from import_harness import Target, counts

HOUR = 3_600_000


def now():
    return time.time_ns() // 10**6


def connect(kind, tmp_path_factory):
    with kind(tmp_path_factory.mktemp("source")) as server, Stubs(server.bigtable_address) as stubs:
        stubs.server = server
        yield stubs


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    yield from connect(Emulator, tmp_path_factory)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    yield from connect(Stele, tmp_path_factory)


@pytest.fixture(params=["emulator", "own"])
def either(request):
    return request.getfixturevalue(request.param)


def url(table):
    return f"bigtable://{table.stubs.server.bigtable_address}/{table.name}"


def path(table):
    return "/".join(table.name.split("/")[1::2])


def put(table, cells):
    rows = {}
    for key, family, qualifier, millis, value in cells:
        rows.setdefault(key, []).append(set_cell(family, qualifier, millis * 1000, value))
    table.write_rows(rows)


def aggregate(kind):
    int64 = {"int64_type": {"encoding": {"big_endian_bytes": {}}}}
    return {"value_type": {"aggregate_type": {"input_type": int64, kind: {}}}}


def add(family, millis, number):
    cell = {"column_qualifier": {"raw_value": b"q"}, "input": {"int_value": number}}
    at = {"raw_timestamp_micros": millis * 1000}
    return {"add_to_cell": cell | {"family_name": family, "timestamp": at}}


def test_every_version_arrives(either, target):
    rng = random.Random(5)
    families = ("z", "a-b", "a")
    table = either.create_table(fresh_instance(), families)
    keys = {rng.randbytes(rng.randint(1, 4)) for _ in range(1000)} | {b"\0", b"\xff" * 4096}
    cells = {
        (key, rng.choice(families), rng.choice((b"", b"\0", b"q:r", b"\xff")), rng.randrange(4))
        for key in sorted(keys)
        for _ in range(rng.randint(1, 8))
    }
    cells = sorted((*cell, rng.randbytes(rng.randrange(3))) for cell in sorted(cells))
    put(table, cells)
    copy = target.copy(url(table))
    assert target.cells(path(table)) == cells
    assert (copy["created"], copy["rows"], copy["cells"]) == (True, len(keys), len(cells))
    assert target.verify(url(table))["cells"] == len(cells)


def test_every_table_of_an_instance(either, target):
    instance = fresh_instance()
    tables = [either.create_table(instance, table_id=name) for name in ("empty", "full")]
    either.create_table(instance + "x")
    put(tables[1], [(b"r", "f", b"q", 1, b"v")])
    short = f"bigtable://{either.server.bigtable_address}/{path(tables[0])}"
    report = target.load(short.replace("empty", "*"), url(tables[1]))
    copied = [(table["table"], table["copy"]["cells"]) for table in report["tables"]]
    assert copied == [("/" + path(tables[0]), 0), ("/" + path(tables[1]), 1)]
    assert "has no table" in target.error(short + "x*")
    assert "not found" in target.error(short + "x")


def test_catching_up_and_mending(either, target):
    table = either.create_table(fresh_instance())
    old = [(key, "f", b"q", 5, b"old") for key in (b"a", b"b", b"c")]
    put(table, old)
    since = target.load(url(table))["next_since"]
    new, backdated = (b"a", "f", b"q", now(), b"new"), (b"b", "g", b"", 1, b"backdated")
    put(table, [new, backdated])
    table.write(b"c", {"delete_from_row": {}})
    assert target.copy(url(table), "--since", since)["cells"] == 1
    assert counts(target.verify(url(table), status=1)) == {"extra": 1, "differing": 1}
    assert target.verify(url(table), "--repair")["repaired"] == 2
    assert target.cells(path(table)) == [old[0], new, old[1], backdated]


def test_a_value_that_is_not_a_shape_stops_the_import(own, target):
    table = own.create_table(fresh_instance())
    target.copy(url(table))
    target.hql(f"ALTER TABLE '{path(table)}' ADD (SPATIAL INDEX g)")
    good = [(b"%d" % i, "g", b"q", 1, b"POINT(%d 0)" % i) for i in range(5)]
    put(table, [*good, (b"2x", "g", b"q", 1, b"POINT(1")])
    message = target.error(url(table))
    assert "row '2x': cannot put 'POINT(1' in column family 'g', which has a spatial" in message
    assert set(good[:3]) <= set(target.cells(path(table))) <= set(good)
    table.write(b"2x", {"delete_from_row": {}})
    target.copy(url(table))
    assert target.cells(path(table)) == good


def test_a_sum_is_never_counted_twice(either, target):
    table = either.create_table(fresh_instance(), {"f": {}, "s.1": aggregate("sum"), "sx1": {}})
    t = now()
    table.write(b"r", add("s.1", 0, 5), add("s.1", t, -2), set_cell("sx1", b"q", 0, b"plain"))

    def sums():
        return [int(cell[4]) for cell in target.cells(path(table)) if cell[1] == "s.1"]

    for _ in range(2):
        target.copy(url(table))
        assert sums() == [5, -2]
    # The older sum changes with no new timestamp to show for it.
    table.write(b"r", add("s.1", 0, 10), add("s.1", t, 1))
    assert target.copy(url(table), "--since", t)["cells"] == 2
    assert sums() == [15, -1]
    table.write(b"r", add("s.1", 0, -20))
    assert target.verify(url(table), "--repair")["repaired"] == 1
    assert sums() == [-5, -1]


# All are intersections, by which the emulator never collects.
GARBAGE_RULES = {
    name: {"intersection": {"rules": rules}}
    for name, rules in {
        "age": [{"max_age": {"seconds": 3600}}, {"max_age": {"seconds": 60}}],
        "both": [{"max_num_versions": 1}, {"max_age": {"seconds": 3600}}],
        "count": [{"max_num_versions": 2}, {"max_num_versions": 1}],
    }.items()
}


@pytest.mark.parametrize("keeps_all", [False, True])
def test_garbage_that_the_source_still_shows(keeps_all, emulator, target):
    families = {name: {"gc_rule": rule} for name, rule in GARBAGE_RULES.items()}
    table = emulator.create_table(fresh_instance(), families)
    t = now()
    ages = (0, 1000, 2 * HOUR, 3 * HOUR)
    live = [(b"r", family, b"q", t - age, b"v") for family in families for age in ages[:2]]
    garbage = [(b"r", family, b"q", t - age, b"v") for family in families for age in ages[2:]]
    garbage += [(b"s", "age", b"q", t - HOUR - 1000, b"v"), (b"t", "age", b"q", 0, b"v")]
    live += [(b"u", "both", b"q", 0, b"v")]
    put(table, live + garbage)
    assert len(table.read()) == len(live + garbage)
    if keeps_all:
        target.hql("CREATE TABLE t (age, 'both', 'count')")
    target.copy(url(table), "--table", "t")
    assert target.cells("t") == sorted(live + garbage if keeps_all else live)
    check = target.verify(url(table), "--table", "t")
    assert (counts(check), check["cells"]) == ({}, len(live))

    column = {"family_name": "count", "column_qualifier": b"q"}
    table.write(b"r", {"delete_from_column": column})
    assert target.verify(url(table), "--table", "t", "--repair")["repaired"] == 1
    assert all(cell[1] != "count" for cell in target.cells("t"))


def test_a_table_is_the_same_on_another_stele(own, stele):
    families = {name: {"gc_rule": rule} for name, rule in GARBAGE_RULES.items()}
    families |= {"sum": aggregate("sum"), "min": aggregate("min_"), "max": aggregate("max_")}
    settings = {"granularity": "MICROS", "deletion_protection": True}
    table = own.create_table(fresh_instance(), families, splits=[b"g", b"p"], **settings)
    for number in (3, -4):
        table.write(b"r", *(add(kind, 1, number) for kind in ("sum", "min", "max")))
    table.write(b"a", set_cell("count", b"q", 1234, b"v"))
    target = Target("--connect", stele.native_address)
    for _ in range(2):
        target.copy(url(table))
    assert target.splits(path(table)) == ["g", "p"]
    with Stubs(stele.bigtable_address) as stubs:
        assert stubs.admin.GetTable(name=table.name) == own.admin.GetTable(name=table.name)
        assert type(table)(stubs, table.name).read() == table.read()
        samples = stubs.data.SampleRowKeys(pb.SampleRowKeysRequest(table_name=table.name))
        assert [sample.row_key for sample in samples] == [b"g", b"p", b""]
    assert target.hql(f"USE '{path(table).rpartition('/')[0]}'; SHOW TABLES").count(b"probe") == 0


def test_a_table_is_not_imported_into_itself(own):
    target = Target("--connect", own.server.native_address)
    # Two versions in one microsecond, which Bigtable's API shows as one.
    times = ("2020-01-01 00:00:00.000000001", "2020-01-01 00:00:00.000000002")
    values = ", ".join(f"('{time}', 'r', 'f', 'v')" for time in times)
    target.hql(f"CREATE TABLE itself (f); INSERT INTO itself VALUES {values}")
    before = target.hql("DUMP TABLE itself; SHOW TABLES")
    address = f"bigtable://{own.server.bigtable_address}/stele/default/itself"
    for flags in ((), ("--verify", "--repair"), ("--table", "/itself")):
        assert "is the target '/itself' itself" in target.error(address, *flags)
    assert counts(target.verify(address)) == {}
    assert target.hql("DUMP TABLE itself; SHOW TABLES") == before
    assert target.copy(address, "--table", "projects/p/instances/copy/tables/t")["cells"] == 1
    assert len(target.cells("p/copy/t")) == 1
