"""Google's three Python clients, each used as an application would use it.

The two data clients have the same methods, so each of their tests is written once, as a coroutine.
"""

import asyncio
import datetime
import functools
import inspect
import random
import time
from types import SimpleNamespace

import pytest
from bigtable_clients import classic_client, data_client, library, refused
from bigtable_servers import LongScanStele

# From a local server, these clients take messages of up to 4 MiB.
BIG_VALUE = random.Random(1).randbytes((4 << 20) - 1000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with LongScanStele(tmp_path_factory.mktemp("stele")) as running:
        yield running


def at(millis):
    return datetime.datetime.fromtimestamp(millis / 1000, datetime.UTC)


def number(value):
    return int.from_bytes(value, "big", signed=True)


def filter_cases(f):
    """What filters of the module `f` leave of the row f:a@2=y f:a@1=x f:b@1=z g:c@3=x."""
    newest, only_g = f.CellsColumnLimitFilter(1), f.FamilyNameRegexFilter("g")
    x, z = f.ValueRegexFilter(b"x"), f.ValueRegexFilter(b"z")

    def chain(*filters):
        return f.RowFilterChain(list(filters))

    def union(*filters):
        return f.RowFilterUnion(list(filters))

    return [
        (
            chain(f.RowKeyRegexFilter(b"r.*"), f.ColumnQualifierRegexFilter(b"a|c"), newest),
            "f:a@2=y g:c@3=x",
        ),
        (chain(newest, x), "g:c@3=x"),
        (f.ColumnRangeFilter("f", b"a", inclusive_start=False), "f:b@1=z"),
        (f.ValueRangeFilter(b"y", b"z"), "f:a@2=y f:b@1=z"),
        (
            chain(
                f.CellsRowOffsetFilter(1),
                f.CellsRowLimitFilter(2),
                f.StripValueTransformerFilter(True),
            ),
            "f:a@1= f:b@1=",
        ),
        (union(x, only_g), "f:a@1=x g:c@3=x g:c@3=x"),
        (
            union(chain(only_g, f.ApplyLabelFilter("one")), chain(z, f.ApplyLabelFilter("two"))),
            "f:b@1=z#two g:c@3=x#one",
        ),
        (
            chain(union(f.PassAllFilter(True), chain(z, f.SinkFilter(True))), only_g),
            "f:b@1=z g:c@3=x",
        ),
        (f.ConditionalRowFilter(z, only_g, f.PassAllFilter(True)), "g:c@3=x"),
        (f.ConditionalRowFilter(f.BlockAllFilter(True), f.PassAllFilter(True)), ""),
    ]


FILTERED_ROW = [
    ("f", b"a", 1, b"x"),
    ("f", b"a", 2, b"y"),
    ("f", b"b", 1, b"z"),
    ("g", b"c", 3, b"x"),
]


def show(family, qualifier, cell):
    text = f"{family}:{qualifier.decode()}@{cell.timestamp_micros // 1000}={cell.value.decode()}"
    return "#".join([text, *cell.labels])


def classic_cells(table, key, row_filter=None):
    row = table.read_row(key, row_filter)
    return " ".join(
        show(family, qualifier, cell)
        for family, columns in (row.cells if row else {}).items()
        for qualifier, cells in columns.items()
        for cell in cells
    )


def classic_keys(table, **options):
    return b" ".join(row.row_key for row in table.read_rows(**options)).decode()


def classic_row(table, key, family="f", value=b"v"):
    row = table.direct_row(key)
    row.set_cell(family, b"q", value)
    return row


def test_classic_schema(classic):
    gc = library("google.cloud.bigtable.column_family")
    hour = gc.MaxAgeGCRule(datetime.timedelta(hours=1))
    nested = gc.GCRuleUnion(
        [gc.MaxVersionsGCRule(5), gc.GCRuleIntersection([hour, gc.MaxVersionsGCRule(2)])]
    )
    table = classic.table("t")

    def rules():
        return {name: family.gc_rule for name, family in table.list_column_families().items()}

    table.create([b"g", b"p"], {"f": nested, "g": None})
    assert rules() == {"f": nested, "g": None}
    assert [sample.row_key for sample in table.sample_row_keys()] == [b"g", b"p", b""]
    assert classic.list_tables() == [table]
    with refused("ALREADY_EXISTS"):
        table.create()
    table.column_family("h").create()
    table.column_family("g", hour).update()
    table.column_family("f").delete()
    assert rules() == {"g": hour, "h": None}
    table.delete()
    assert not table.exists()


def test_classic_writes_and_ranges(classic, table):
    table = classic.table(table.id)
    with table.mutations_batcher(flush_count=300) as batcher:
        batcher.mutate_rows([classic_row(table, b"%04d" % i) for i in range(1000)])
    assert classic_keys(table) == " ".join(f"{i:04}" for i in range(1000))
    assert (
        classic_keys(table, start_key=b"0007", end_key=b"0009", end_inclusive=True)
        == "0007 0008 0009"
    )
    rows = library("google.cloud.bigtable.row_set").RowSet()
    rows.add_row_range_with_prefix("099")
    rows.add_row_key(b"0001")
    assert classic_keys(table, row_set=rows, limit=3) == "0001 0990 0991"

    statuses = table.mutate_rows(
        [classic_row(table, b"x", "nope"), classic_row(table, b"y", value=BIG_VALUE)]
    )
    assert [status.code for status in statuses] == [library("google.rpc.code_pb2").NOT_FOUND, 0]
    assert table.read_row(b"y").cell_value("f", b"q") == BIG_VALUE
    table.drop_by_prefix(b"0")
    assert classic_keys(table) == "y"
    table.truncate()
    assert classic_keys(table) == ""


def test_classic_filters_and_deletes(classic, table):
    f = library("google.cloud.bigtable.row_filters")
    table = classic.table(table.id)
    row = table.direct_row(b"r")
    for family, qualifier, millis, value in FILTERED_ROW:
        row.set_cell(family, qualifier, value, at(millis))
    assert row.commit().code == 0
    second = f.TimestampRange(at(2), at(3))
    for row_filter, expected in [*filter_cases(f), (f.TimestampRangeFilter(second), "f:a@2=y")]:
        assert classic_cells(table, b"r", row_filter) == expected
    row.delete_cell("f", b"a", second)
    row.delete_cells("g", row.ALL_COLUMNS)
    assert row.commit().code == 0
    assert classic_cells(table, b"r") == "f:a@1=x f:b@1=z"


def test_classic_transactions(classic, table):
    table = classic.table(table.id)
    first = library("google.cloud.bigtable.row_filters").ValueRegexFilter(b"first")
    for matched in (False, True):
        row = table.conditional_row(b"r", first)
        row.set_cell("g", b"q", b"second", at(1), state=True)
        row.set_cell("f", b"q", b"first", at(1), state=False)
        assert row.commit() is matched
    assert classic_cells(table, b"r") == "f:q@1=first g:q@1=second"

    row = table.append_row(b"r")
    row.increment_cell_value("f", b"n", -7)
    row.append_cell_value("g", b"q", b"!")
    changed = row.commit()
    assert (number(changed["f"][b"n"][0][0]), changed["g"][b"q"][0][0]) == (-7, b"second!")
    row.increment_cell_value("f", b"q", 1)
    with refused("FAILED_PRECONDITION"):
        row.commit()


def test_classic_cancels_and_resumes_scans(server):
    table = classic_client(server.bigtable_address).instance("i").table("long")
    for i in range(30):
        rows = table.read_rows(start_key=b"%04d" % i)
        assert next(iter(rows)).row_key == b"%04d" % i
        rows.cancel()
    keys = (row.row_key for row in table.read_rows())
    first = next(keys)
    server.restart()
    assert [first, *keys] == [b"%04d" % i for i in range(server.rows)]


def test_generated_admin_client(classic, instance, table):
    admin = classic._client.table_admin_client
    operation = admin.update_table(
        table={"name": table.name, "deletion_protection": True},
        update_mask={"paths": ["deletion_protection"]},
    )
    assert operation.result().deletion_protection
    with refused("FAILED_PRECONDITION"):
        admin.delete_table(name=table.name)
    token = admin.generate_consistency_token(name=table.name).consistency_token
    assert admin.check_consistency(name=table.name, consistency_token=token).consistent
    names = [admin.create_table(parent=instance, table_id=i, table={}).name for i in "ab"]
    pages = admin.list_tables({"parent": instance, "page_size": 1})
    assert [listed.name for listed in pages] == [*names, table.name]


async def done(result):
    return await result if inspect.isawaitable(result) else result


async def next_row(rows):
    return await anext(rows, None) if hasattr(rows, "__anext__") else next(rows, None)


@pytest.fixture(params=["sync", "async"])
def client(request, server, instance_id):
    """Has the event `loop`, the client's module `bt`, and `open(table_id)`."""

    async def connect():
        return data_client(server.bigtable_address, asynchronous=request.param == "async")

    with asyncio.Runner() as loop:
        opened = loop.run(connect())
        yield SimpleNamespace(
            loop=loop,
            bt=library("google.cloud.bigtable.data"),
            open=lambda table_id, instance=instance_id: opened.get_table(instance, table_id),
        )
        loop.run(done(opened.close()))


def on_both_data_clients(test):
    @functools.wraps(test)
    def run(**fixtures):
        fixtures["client"].loop.run(test(**fixtures))

    return run


async def cells(table, key, row_filter=None):
    row = await done(table.read_row(key, row_filter=row_filter))
    return " ".join(show(cell.family, cell.qualifier, cell) for cell in row or [])


def keys(rows):
    return b" ".join(row.row_key for row in rows).decode()


@on_both_data_clients
async def test_writes(client, table):
    bt, table = client.bt, client.open(table.id)
    versions = [bt.SetCell("f", "q", str(i), i * 1000) for i in range(4)]
    await done(table.mutate_row("r", [*versions, bt.SetCell("g", "", "", 0)]))
    assert await cells(table, "r") == "f:q@3=3 f:q@2=2 f:q@1=1 f:q@0=0 g:@0="
    deletes = [bt.DeleteRangeFromColumn("f", "q", 1000, 3000), bt.DeleteAllFromFamily("g")]
    await done(table.mutate_row("r", deletes))
    assert await cells(table, "r") == "f:q@3=3 f:q@0=0"
    await done(table.mutate_row("r", bt.DeleteAllFromRow()))
    assert not await done(table.row_exists("r"))

    await done(
        table.mutate_row("r", [bt.SetCell("f", "big", BIG_VALUE), bt.SetCell("f", "n", 7, -1)])
    )
    big, small = await done(table.read_row("r"))
    assert big.value == BIG_VALUE and int(small) == 7
    for cell in (big, small):
        assert cell.timestamp_micros % 1000 == 0
        assert abs(cell.timestamp_micros / 1e6 - time.time()) < 60


@on_both_data_clients
async def test_bulk_writes_and_ranges(client, stubs, instance):
    bt = client.bt
    table = client.open(stubs.create_table(instance, splits=[b"0500", b"0991"]).id)

    def entry(key, family="f"):
        return bt.RowMutationEntry(key, bt.SetCell(family, "q", "v"))

    batcher = table.mutations_batcher(flush_limit_mutation_count=300)
    for i in range(1000):
        await done(batcher.append(entry(f"{i * 7 % 1000:04}")))
    await done(batcher.close())
    samples = await done(table.sample_row_keys())
    assert [key for key, _ in samples] == [b"0500", b"0991", b""]
    rows = await done(table.read_rows_sharded(bt.ReadRowsQuery().shard(samples)))
    assert sorted(row.row_key for row in rows) == [b"%04d" % i for i in range(1000)]
    ranges = [bt.RowRange("0989", "0991", False, True), bt.RowRange("0998")]
    query = bt.ReadRowsQuery(["0001", "absent", "0990"], ranges, limit=4)
    assert keys(await done(table.read_rows(query))) == "0001 0990 0991 0998"

    with pytest.raises(bt.MutationsExceptionGroup) as group:
        await done(table.bulk_mutate_rows([entry("x", "nope"), entry("y")]))
    failures = [(e.index, e.__cause__.grpc_status_code.name) for e in group.value.exceptions]
    assert failures == [(0, "NOT_FOUND")]
    assert keys(await done(table.read_rows(bt.ReadRowsQuery(["x", "y"])))) == "y"


@on_both_data_clients
async def test_filters(client, table):
    f, table = library("google.cloud.bigtable.data.row_filters"), client.open(table.id)
    row = [client.bt.SetCell(family, q, value, ms * 1000) for family, q, ms, value in FILTERED_ROW]
    await done(table.mutate_row("r", row))
    for row_filter, expected in [
        *filter_cases(f),
        (f.TimestampRangeFilter(at(2), at(3)), "f:a@2=y"),
        (f.LiteralValueFilter(b"z"), "f:b@1=z"),
        (f.ValueBitmaskFilter(b"\x01"), "f:a@2=y"),
    ]:
        assert await cells(table, "r", row_filter) == expected


@on_both_data_clients
async def test_transactions(client, table):
    bt, table = client.bt, client.open(table.id)
    first = library("google.cloud.bigtable.data.row_filters").LiteralValueFilter("first")
    branches = {
        "true_case_mutations": bt.SetCell("g", "q", "second", 0),
        "false_case_mutations": bt.SetCell("f", "q", "first", 0),
    }
    for matched in (False, True):
        assert await done(table.check_and_mutate_row("r", first, **branches)) is matched
    assert await cells(table, "r") == "f:q@0=first g:q@0=second"

    rules = library("google.cloud.bigtable.data.read_modify_write_rules")
    changes = [rules.IncrementRule("f", "n", -7), rules.AppendValueRule("g", "q", "!")]
    await done(table.read_modify_write_row("r", changes))
    counter, text = await done(table.read_modify_write_row("r", changes))
    assert (int(counter), text.value) == (-14, b"second!!")
    with refused("FAILED_PRECONDITION"):
        await done(table.read_modify_write_row("r", rules.IncrementRule("f", "q")))


@on_both_data_clients
async def test_aggregates(client, stubs, instance):
    int64 = {"int64_type": {"encoding": {"big_endian_bytes": {}}}}
    families = {
        kind: {"value_type": {"aggregate_type": {"input_type": int64, kind: {}}}}
        for kind in ("sum", "min_", "max_")
    }
    table = client.open(stubs.create_table(instance, families).id)
    add = library("google.cloud.bigtable.data.mutations").AddToCell
    for value in (5, -3, 4):
        await done(table.mutate_row("r", [add(kind, "q", value, 1000) for kind in families]))
    row = await done(table.read_row("r"))
    assert {cell.family: int(cell) for cell in row} == {"sum": 6, "min_": -3, "max_": 5}


# A code that the client retried would end as DEADLINE_EXCEEDED.
@on_both_data_clients
async def test_errors(client, table):
    bt, table = client.bt, client.open(table.id)
    bad = library("google.cloud.bigtable.data.row_filters").ValueRegexFilter("(")
    with refused("NOT_FOUND"):
        await cells(client.open("absent"), "r")
    with refused("NOT_FOUND"):
        await done(table.mutate_row("r", bt.SetCell("nope", "q", "v")))
    with refused("INVALID_ARGUMENT"):
        await cells(table, "r", bad)
    with refused("INVALID_ARGUMENT", "Timestamp granularity mismatch"):
        await done(table.mutate_row("r", bt.SetCell("f", "q", "v", 1001)))
    with refused("UNIMPLEMENTED"):
        await done(table.client.execute_query("SELECT 1", table.instance_id))


@on_both_data_clients
async def test_cancels_and_resumes_scans(client, server):
    bt, table = client.bt, client.open("long", "i")
    for i in range(30):
        query = bt.ReadRowsQuery(row_ranges=bt.RowRange(b"%04d" % i))
        rows = await done(table.read_rows_stream(query))
        assert (await next_row(rows)).row_key == b"%04d" % i
        await done(rows.aclose() if hasattr(rows, "aclose") else rows.close())

    rows, count = await done(table.read_rows_stream(bt.ReadRowsQuery())), 0
    while row := await next_row(rows):
        assert row.row_key == b"%04d" % count
        if (count := count + 1) == 10:
            server.restart()
    assert count == server.rows
