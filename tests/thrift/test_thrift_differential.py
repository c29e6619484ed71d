"""The same calls must get the same answers from Stele as from HBase's own Thrift gateway.

In HBase a delete also hides later puts with older timestamps, and surplus versions come back until
they are compacted. So timestamps here only rise, and no family runs out of versions.
"""

import random
import re
import time
import uuid
from contextlib import closing

import pytest
from hbase_servers import FULL
from thrift_clients import api, connect, failure, full_client, library

ROWS = [b"a", b"a\0", b"ab", b"b", b"b\xff", b"c,d", b"m", b"\x80", b"\xff", b"\xff\xff"]
COLUMNS = [b"f:", b"f:a", b"f:a:b", b"f:\xfe", b"f1:a", b"g:a", b"g:b"]
FAMILIES = [b"f", b"f1", b"g"]
VALUES = [b"", b"1", b"22", b"x'y", b"\xff"]
FILTERS = [
    "KeyOnlyFilter()",
    "FirstKeyOnlyFilter()",
    "PrefixFilter('a')",
    "ValueFilter(>=, 'binary:22')",
    "QualifierFilter(!=, 'binaryprefix:a') OR ValueFilter(=, 'substring:X''')",
    "InclusiveStopFilter('b')",
    "ColumnPrefixFilter('a')",
    "ColumnPaginationFilter(2, 1)",
]
# These are kept from the empty qualifier. There HBase seeks past a family's delete, and shows a
# filter the older versions too.
UPSET_BY_EMPTY_QUALIFIER = ("Column", "SKIP", "WHILE")
# HBase does not take these together with scan_batching.
ROW_FILTERS = [
    "PageFilter(3)",
    "SingleColumnValueFilter('g', 'a', >, 'binary:1')",
    "SKIP ValueFilter(!=, 'binary:1')",
    "WHILE ValueFilter(!=, 'regexstring:^2')",
]
# No timestamp that a test gives is as late as this, so a later one is from a server's clock.
CLOCK = 10**12


class Side:
    def __init__(self, connection, name):
        self.connection, self.name = connection, name
        self.table = connection.table(name)
        self.client = full_client(connection)

    def drain(self, scanner):
        results = self.client.scannerGetList(scanner, 1000)
        self.client.scannerClose(scanner)
        return results

    def answer(self, call):
        try:
            return plain(call(self))
        except library("thriftpy2.thrift").TException as error:
            assert "Transport" not in type(error).__name__
            return type(error).__name__


def plain(value):
    if hasattr(value, "thrift_spec"):
        return plain(vars(value))
    if type(value) is dict:
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, dict):
        return plain(list(value.items()))
    if isinstance(value, list | tuple) or hasattr(value, "__next__"):
        return [plain(item) for item in value]
    return "now" if isinstance(value, int) and value > CLOCK else value


@pytest.fixture
def sides(real_gateway, connection):
    name = f"thrift_{uuid.uuid4().hex[:8]}".encode()
    with closing(connect(real_gateway.port)) as real:
        for each in (real, connection):
            each.create_table(name, {f.decode(): {"max_versions": 10_000} for f in FAMILIES})
        yield Side(real, name), Side(connection, name)


def random_call(seeded, now):
    """A description, and a function of a Side."""
    pick = seeded.choice

    def maybe(value):
        return pick([None, value])

    def some(values, most=3):
        return seeded.choices(values, k=seeded.randint(1, most))

    def table(method, *arguments, **options):
        call = lambda side: getattr(side.table, method)(*arguments, **options)  # noqa: E731
        return (method, arguments, options), call

    def client(method, *arguments):
        def call(side):
            result = getattr(side.client, method)(side.name, *arguments, {})
            return side.drain(result) if method.startswith("scanner") else result

        return (method, arguments), call

    def changes():
        return [
            api().Mutation(True, pick(COLUMNS + FAMILIES))
            if seeded.random() < 0.1
            else api().Mutation(False, pick(COLUMNS), pick(VALUES), pick([True, False]))
            for _ in range(seeded.randint(1, 5))
        ]

    def scan():
        batching = pick([None, None, 1, 2, 3])
        bounds = pick(
            [{"row_prefix": row[:1]}, {"row_start": maybe(row), "row_stop": maybe(pick(ROWS))}, {}]
        )
        text = maybe(pick(FILTERS + ([] if batching else ROW_FILTERS)))
        if text and text.startswith(UPSET_BY_EMPTY_QUALIFIER):
            reading["columns"] = some(COLUMNS[1:], 6)
        return table(
            "scan",
            **bounds,
            **reading,
            filter=text,
            batch_size=pick([2, 1000]),
            scan_batching=batching,
            limit=maybe(4),
            sorted_columns=pick([True, False]),
            reverse=pick([True, False]),
        )

    row, column, past = pick(ROWS), pick(COLUMNS + FAMILIES), seeded.randint(0, now - 1)
    columns = some(COLUMNS + FAMILIES)
    reading = {"columns": maybe(columns), "timestamp": maybe(past), "include_timestamp": True}
    cells = {name: pick(VALUES) for name in some(COLUMNS, 5)}
    batches = [api().BatchMutation(key, changes()) for key in some(ROWS)]
    weighted = [
        (6, lambda: table("put", row, cells, timestamp=now)),
        (4, lambda: client("mutateRowsTs", batches, now)),
        (1, lambda: client("mutateRowTs", row, changes()[:1], now)),
        (1, lambda: table("delete", row, maybe(columns), timestamp=pick([past, now]))),
        (1, lambda: client("deleteAllTs", row, column, past)),
        (1, lambda: client("deleteAllRowTs", row, past)),
        (2, lambda: table("row", row, **reading)),
        (2, lambda: table("rows", some(ROWS, 5), **reading)),
        (2, lambda: table("cells", row, column, maybe(2), maybe(past), include_timestamp=True)),
        (1, lambda: client("get", row, column)),
        (1, lambda: client("getRowTs", row, past)),
        (1, lambda: client("getRowsTs", some(ROWS), past)),
        (1, lambda: client("scannerOpenWithPrefix", row[: pick([0, 1, 2])], columns)),
        (1, lambda: client("scannerOpenWithStopTs", row, pick(ROWS), columns, past)),
        (12, scan),
    ]
    weights, makers = zip(*weighted, strict=True)
    return seeded.choices(makers, weights)[0]()


@pytest.mark.parametrize("seed", range(8 if FULL else 1))
def test_random_calls(sides, seed):
    real, ours = sides
    seeded = random.Random(seed)
    for now in range(1, 1000 if FULL else 500):
        description, call = random_call(seeded, now)
        assert ours.answer(call) == real.answer(call), f"{now}: {description}"


def test_calls_that_use_the_clock(sides):
    def swap(side, old, new):
        put = api().Mutation(False, b"f:s", new)
        return side.client.checkAndPut(side.name, b"r", b"f:s", old, put, {})

    def increments(side):
        return [api().TIncrement(side.name, row, b"f:n", 3) for row in (b"r", b"s", b"r")]

    calls = [
        lambda s: [s.table.counter_inc(b"r", column, -5) for column in (b"f:n", b"f", b"f:")],
        lambda s: s.client.increment(increments(s)[0]),
        lambda s: s.client.incrementRows(increments(s)),
        lambda s: s.client.append(api().TAppend(s.name, b"r", [b"g:q", b"f:q"], [b"1", b""])),
        lambda s: s.client.append(api().TAppend(s.name, b"r", [b"g:q"], [b"2"])),
        lambda s: [swap(s, *step) for step in ((b"x", b"1"), (None, b""), (None, b"2"))],
        lambda s: [swap(s, *step) for step in ((b"", b"3"), (b"1", b"4"), (b"2", b"5"))],
        lambda s: s.client.mutateRow(s.name, b"t", [api().Mutation(False, b"f:q", None)], {}),
        lambda s: s.client.deleteAll(s.name, b"r", b"f:", {}),
        lambda s: s.client.deleteAll(s.name, b"r", b"g", {}),
        lambda s: s.client.deleteAllRow(s.name, b"s", {}),
        lambda s: s.client.getRows(s.name, [b"t", b"s", b"r"], {}),
        lambda s: s.table.families(),
        lambda s: s.client.getTableNamesWithIsTableEnabled()[s.name],
        lambda s: s.client.getThriftServerType(),
        lambda s: s.client.getTableRegions(b"missing"),
        lambda s: s.client.getRegionInfo(s.name + b",r,99999999999999").version,
    ]
    real, ours = sides
    for number, call in enumerate(calls):
        assert plain(call(ours)) == plain(call(real)), number
        assert plain(ours.table.scan()) == plain(real.table.scan()), number
        # HBase may have dated a write a few milliseconds ahead, where a delete would miss it.
        rows = real.table.scan(include_timestamp=True)
        latest = max(stamp for _, cells in rows for _, stamp in cells.values())
        time.sleep(max(0, (latest + 1) / 1000 - time.time()))


def test_errors_have_the_same_types_and_name_the_same_exceptions(sides):
    def create(side, **options):
        side.connection.create_table(side.name + b"_new", {"f": options})

    def missing(side):
        return side.connection.table("missing")

    calls = [
        lambda s: missing(s).row(b"r"),
        lambda s: missing(s).families(),
        lambda s: s.client.deleteAllRow(b"missing", b"r", {}),
        lambda s: missing(s).counter_inc(b"r", b"f:q"),
        lambda s: list(missing(s).scan()),
        lambda s: s.connection.is_table_enabled("missing"),
        lambda s: s.connection.enable_table("missing"),
        lambda s: s.connection.disable_table("missing"),
        lambda s: s.connection.delete_table("missing"),
        lambda s: s.connection.compact_table("missing"),
        lambda s: s.connection.table("a/b").row(b"r"),
        lambda s: s.connection.table("a/b").put(b"r", {b"f:q": b"v"}),
        lambda s: s.connection.create_table("a/b", {"f": {}}),
        lambda s: s.connection.create_table("nowhere:t", {"f": {}}),
        lambda s: s.connection.create_table(s.name, {"f": {}}),
        lambda s: s.connection.enable_table(s.name),
        lambda s: s.connection.delete_table(s.name),
        lambda s: s.client.createTable(s.name + b"_new", []),
        lambda s: s.client.createTable(s.name + b"_new", [api().ColumnDescriptor(b"f:")] * 2),
        lambda s: create(s, max_versions=0),
        lambda s: create(s, compression="zip"),
        lambda s: create(s, bloom_filter_type="some"),
        lambda s: s.table.row(b""),
        lambda s: s.table.row(b"r", timestamp=-1),
        lambda s: s.table.row(b"r", [b"none"]),
        lambda s: s.table.rows([b"r", b"s"], [b"none:q"]),
        lambda s: s.table.put(b"", {b"f:q": b"v"}),
        lambda s: s.table.put(b"r", {b"f": b"v"}),
        lambda s: s.table.put(b"r", {b"none:q": b"v"}),
        lambda s: s.table.put(b"r", {b"f:q": b"v"}, timestamp=-1),
        lambda s: s.table.delete(b"r", [b"none"]),
        lambda s: s.table.counter_inc(b"r", b"none:q"),
        lambda s: (s.table.put(b"r", {b"f:q": b"v"}), s.table.counter_inc(b"r", b"f:q")),
        lambda s: list(s.table.scan(columns=[b"none"])),
        lambda s: list(s.table.scan(filter="Nonsense(")),
        lambda s: list(s.table.scan(filter="NoSuchFilter()")),
        lambda s: s.client.getVer(s.name, b"r", b"f:q", 0, {}),
        lambda s: s.client.mutateRow(s.name, b"", [], {}),
        lambda s: s.client.append(api().TAppend(s.name, b"r", [b"f:q"], [])),
        lambda s: s.client.increment(api().TIncrement(s.name, b"r", b"f", 1)),
        lambda s: s.client.scannerGet(-1),
        lambda s: s.client.scannerClose(-1),
        lambda s: s.connection.disable_table(s.name) or s.connection.disable_table(s.name),
    ]
    differences = []
    for number, call in enumerate(calls):
        real, ours = (failure(call, side) for side in sides)
        kind = ours.split(":")[0]
        named = re.search(r"\w+Exception", ours) if kind == "IOError" else None
        if not real.startswith(kind) or (named and named[0] not in real):
            differences.append((number, real[:300], ours))
    assert differences == []
