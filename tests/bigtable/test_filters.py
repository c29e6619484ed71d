"""Each of Bigtable's filters, through Google's Python client.

tests/bigtablefilter tries them in random combinations.
"""

import datetime

import pytest
from bigtable_clients import library, pb, refused, set_cell

# Each value is unique, so a result is written as its values. A label follows a colon.
ROWS = {
    b"ab": [
        ("f", b"a", 3000, b"a3"),
        ("f", b"a", 2000, b"a2"),
        ("f", b"a", 1000, b"a1"),
        ("f", b"b", 2000, b"b2"),
        ("f", b"b", 1000, b"b1"),
        ("g", b"a", 1000, b"g1"),
    ],
    b"abc": [("f", b"c", 0, b"c0")],
}
ALL = "a3 a2 a1 b2 b1 g1 c0"
PASS = {"pass_all_filter": True}
SINK = {"sink": True}


def chain(*filters):
    return {"chain": {"filters": filters}}


def interleave(*filters):
    return {"interleave": {"filters": filters}}


@pytest.fixture
def f():
    return library("google.cloud.bigtable.data.row_filters")


@pytest.fixture
def filled(table):
    table.write_rows({key: [set_cell(*cell) for cell in cells] for key, cells in ROWS.items()})
    return table


@pytest.fixture
def client_table(data, instance_id, filled):
    with data.get_table(instance_id, filled.id) as opened:
        yield opened


@pytest.fixture
def read(client_table):
    """Also checks that reads of single rows, which take another path, agree with the scan."""
    query = library("google.cloud.bigtable.data").ReadRowsQuery

    def show(rows):
        cells = [cell for row in rows if row is not None for cell in row.cells]
        return " ".join(":".join([cell.value.decode() or "-", *cell.labels]) for cell in cells)

    def run(row_filter):
        scanned = show(client_table.read_rows(query(row_filter=row_filter)))
        assert show(client_table.read_row(key, row_filter=row_filter) for key in ROWS) == scanned
        return scanned

    return run


def test_all_or_nothing(f, read, filled):
    assert read(None) == read(f.PassAllFilter(True)) == ALL
    assert read(f.BlockAllFilter(True)) == ""
    assert filled.read(filter={}) == filled.read(filter=chain({}, PASS)) == filled.read()


def test_patterns_match_whole_fields(f, read):
    assert read(f.RowKeyRegexFilter(b"ab|cd")) == "a3 a2 a1 b2 b1 g1"
    assert read(f.RowKeyRegexFilter(b"a.+c")) == "c0"
    assert read(f.FamilyNameRegexFilter("[g-z]")) == "g1"
    assert read(f.ColumnQualifierRegexFilter(b"b|c")) == "b2 b1 c0"
    assert read(f.ValueRegexFilter(b".2")) == "a2 b2"
    assert read(f.ValueRegexFilter(b"2")) == ""


def test_patterns_read_bytes(f, table):
    values = [b"\0", b"\n", b"x", b"\xc3\xa9", b"\xff"]
    table.write(b"r", *(set_cell("f", value, 0, value) for value in values))
    for field in ("value_regex_filter", "column_qualifier_regex_filter"):

        def found(pattern, field=field):
            return [cell[4] for cell in table.read(filter={field: pattern})]

        assert found(b".") == [b"\0", b"x", b"\xff"]
        assert found(rb"\C") == [b"\0", b"\n", b"x", b"\xff"]
        assert found(b"..") == [b"\xc3\xa9"]
        assert found(b"[\0\xff]") == [b"\0", b"\xff"]
        for value in values:
            assert found(f.LiteralValueFilter(value).regex) == [value]


def test_ranges(f, read):
    assert read(f.ColumnRangeFilter("g")) == "g1"
    assert read(f.ColumnRangeFilter("f", b"b", b"c", True, True)) == "b2 b1 c0"
    assert read(f.ColumnRangeFilter("f", b"a", b"c", False, False)) == "b2 b1"
    assert read(f.ColumnRangeFilter("f", end_qualifier=b"a")) == "a3 a2 a1"
    assert read(f.ValueRangeFilter(b"a2", b"b1", True, True)) == "a3 a2 b1"
    assert read(f.ValueRangeFilter(b"a2", b"b1", False, False)) == "a3"
    assert read(f.ValueRangeFilter(start_value=b"c")) == "g1 c0"


def test_timestamp_range(f, read, filled):
    def at(millis):
        return datetime.datetime.fromtimestamp(0, datetime.UTC) + datetime.timedelta(
            milliseconds=millis
        )

    assert read(f.TimestampRangeFilter(at(2), at(3))) == "a2 b2"
    assert read(f.TimestampRangeFilter(start=at(3))) == "a3"
    assert read(f.TimestampRangeFilter(end=at(1))) == "c0"
    unaligned = {"start_timestamp_micros": 1001, "end_timestamp_micros": 2001}
    cells = filled.read(filter={"timestamp_range_filter": unaligned})
    assert [cell[4] for cell in cells] == [b"a2", b"b2"]


def test_bitmask(filled):
    def found(mask):
        return [cell[4] for cell in filled.read(filter={"value_bitmask_filter": {"mask": mask}})]

    assert found(b"\x02\x01") == [b"b1", b"g1"]
    assert found(b"\0") == found(b"\0\0\0") == []


def test_limits_and_offsets(f, read):
    assert read(f.CellsRowOffsetFilter(0)) == ALL
    assert read(f.CellsRowOffsetFilter(4)) == "b1 g1"
    assert read(f.CellsRowLimitFilter(2)) == "a3 a2 c0"
    assert read(f.CellsColumnLimitFilter(1)) == "a3 b2 g1 c0"


def test_sample(table):
    table.write_rows(
        {b"%d" % i: [set_cell(name, b"", 0, b"") for name in "fg"] for i in range(2000)}
    )
    cells = table.read(filter={"row_sample_filter": 0.25})
    keys = {cell[0] for cell in cells}
    assert 370 < len(keys) < 630 and len(cells) == 2 * len(keys)


def test_chain_keeps_its_order(f, read):
    newest, old = f.CellsColumnLimitFilter(1), f.ValueRegexFilter(b".1")
    assert read(f.RowFilterChain([newest, old])) == "g1"
    assert read(f.RowFilterChain([old, newest])) == "a1 b1 g1"
    strip = f.StripValueTransformerFilter(True)
    assert read(f.RowFilterChain([strip, old])) == ""
    assert read(f.RowFilterChain([f.ApplyLabelFilter("x"), old, strip])) == "-:x -:x -:x"


def test_interleave_keeps_duplicates_which_count(f, read):
    both = f.RowFilterUnion([f.ValueRegexFilter(b"b.|a3"), f.CellsColumnLimitFilter(1)])
    assert read(both) == "a3 a3 b2 b2 b1 g1 c0"
    assert read(f.RowFilterChain([both, f.CellsRowOffsetFilter(3)])) == "b2 b1 g1"
    assert read(f.RowFilterChain([both, f.CellsRowLimitFilter(3)])) == "a3 a3 b2 c0"
    assert read(f.RowFilterChain([both, f.CellsColumnLimitFilter(2)])) == "a3 a3 b2 b2 g1 c0"
    labels = f.RowFilterUnion([f.ApplyLabelFilter("y"), f.ApplyLabelFilter("x")])
    assert read(f.RowFilterChain([f.RowKeyRegexFilter(b"abc"), labels])) == "c0:y c0:x"


def test_condition(f, read):
    first, no = f.CellsRowLimitFilter(1), f.ApplyLabelFilter("no")
    has_g = f.FamilyNameRegexFilter("g")
    assert read(f.ConditionalRowFilter(has_g, first, no)) == "a3 c0:no"
    assert read(f.ConditionalRowFilter(has_g, first)) == "a3"
    assert read(f.ConditionalRowFilter(has_g, None, first)) == "c0"
    assert read(f.ConditionalRowFilter(f.CellsRowOffsetFilter(1), first, no)) == "a3 c0:no"
    assert read(f.RowFilterChain([first, f.ConditionalRowFilter(has_g, None, no)])) == "a3:no c0:no"


def test_sink(f, read):
    sunk = f.RowFilterChain([f.ApplyLabelFilter("s"), f.SinkFilter(True)])
    steps = [
        f.CellsColumnLimitFilter(1),
        f.RowFilterUnion([f.PassAllFilter(True), sunk]),
        f.ColumnQualifierRegexFilter(b"b"),
    ]
    assert read(f.RowFilterChain(steps)) == "a3:s b2 b2:s g1:s c0:s"


def test_emptied_rows_do_not_count_and_reversal_keeps_the_cells(filled):
    assert filled.keys(filter={"value_regex_filter": b"c."}, rows_limit=1) == [b"abc"]
    cells = filled.read(filter={"cells_per_row_limit_filter": 2}, reversed=True)
    assert [cell[4] for cell in cells] == [b"c0", b"a3", b"a2"]


def test_predicates_of_writes(f, client_table):
    mark = library("google.cloud.bigtable.data").DeleteRangeFromColumn("g", b"unused")

    def matched(predicate):
        return client_table.check_and_mutate_row(b"ab", predicate, true_case_mutations=mark)

    assert matched(f.CellsRowOffsetFilter(5)) and not matched(f.CellsRowOffsetFilter(6))
    assert matched(f.ConditionalRowFilter(f.ValueRegexFilter(b"g."), f.ApplyLabelFilter("x")))
    assert not matched(f.RowFilterChain([f.CellsColumnLimitFilter(1), f.LiteralValueFilter(b"a2")]))
    assert matched(f.RowFilterChain([f.SinkFilter(True), f.BlockAllFilter(True)]))


def test_unknown_families(table):
    for row_filter in (
        {"family_name_regex_filter": "nope"},
        interleave(PASS, {"column_range_filter": {"family_name": "nope"}}),
    ):
        with refused("NOT_FOUND", "nope"):
            table.read(filter=row_filter)
    assert table.read(filter={"family_name_regex_filter": "nope|none"}) == []


def test_refusals_need_no_row(table):
    deep = pb.RowFilter(**PASS)
    for _ in range(21):
        deep = pb.RowFilter(**chain(PASS, deep))
    label = {"apply_label_transformer": "a"}
    for row_filter, phrase in (
        ({"pass_all_filter": False}, "must be true"),
        ({"block_all_filter": False}, "must be true"),
        (chain(PASS), "at least two"),
        (interleave(), "at least two"),
        ({"row_key_regex_filter": b"("}, "regular expression"),
        ({"family_name_regex_filter": "f:"}, "':'"),
        ({"row_sample_filter": 1.0}, "below 1"),
        ({"cells_per_row_offset_filter": -1}, "at least 0"),
        ({"cells_per_row_limit_filter": 0}, "at least 1"),
        ({"cells_per_column_limit_filter": 0}, "at least 1"),
        ({"apply_label_transformer": "A"}, "label"),
        (chain(label, interleave(PASS, label)), "at most one"),
        ({"condition": {"true_filter": chain(PASS, SINK)}}, "sink"),
        ({"value_regex_filter": b"a" * 20480}, "20480"),
        (deep, "nested"),
    ):
        with refused("INVALID_ARGUMENT", phrase):
            table.read(filter=row_filter)
