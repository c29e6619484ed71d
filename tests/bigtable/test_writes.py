"""The rules of the four calls that write, on one node."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from bigtable_clients import Stubs, Table, library, pb, refused, set_cell
from bigtable_writes import (
    DELETE_ROW,
    add,
    aggregate,
    append,
    bulk,
    check,
    delete_column,
    delete_family,
    entry,
    fold,
    increment,
    int64,
    modify,
)
from hbase_servers import FULL

MAX_INT64 = 2**63 - 1
LAST_MILLI = MAX_INT64 // 1000 * 1000
FUTURE = 4_000_000_000_000_000
LIMIT = 100_000
GOOD = set_cell("f", b"good", 1000, b"v")
FAMILIES = {"g": {}, "f": {}} | {kind: aggregate(kind) for kind in ("sum", "min", "max")}


@pytest.fixture
def table(stubs, instance):
    return stubs.create_table(instance, FAMILIES)


def versions(table):
    return [cell[3:] for cell in table.read()]


def now_micros():
    return time.time_ns() // 1000


def from_client(mutation):
    return mutation | {"timestamp_origin": "CLIENT_AUTO_GENERATED"}


def repeated(request, count, **fields):
    """The bytes of `request`, and then `count` times those of the same message with `fields`."""
    return request.SerializeToString() + type(request)(**fields).SerializeToString() * count


# Cells and timestamps


def test_cells_are_any_bytes_in_unsigned_order(table):
    keys = [b"\x00", b"\x7f", b"\x80", b"\xff" * 4096]
    qualifiers = [b"", b"\x00", b"\x7f", b"\x80" * 16384]
    for key in reversed(keys):
        places = [(f, q, t) for f in "gf" for q in reversed(qualifiers) for t in (0, LAST_MILLI)]
        table.write(key, *(set_cell(*place, place[1][:9]) for place in places))
    assert table.read() == [
        (key, family, qualifier, micros, qualifier[:9])
        for key in keys
        for family in "fg"
        for qualifier in qualifiers
        for micros in (LAST_MILLI, 0)
    ]


def test_a_value_may_have_100_mib(table):
    value = bytes(100 << 20)
    with refused("INVALID_ARGUMENT", "over the limit"):
        table.write(b"r", set_cell("f", b"q", 0, value + b"x"))
    table.write(b"r", set_cell("f", b"q", 0, value))
    with refused("INVALID_ARGUMENT", "over the limit"):
        modify(table, b"r", append("f", b"q", b"x"))
    assert versions(table) == [(0, value)]
    table.stubs.admin.DeleteTable(name=table.name)


def test_the_later_write_of_a_timestamp_wins(table):
    table.write(b"r", set_cell("f", b"q", 1000, b"z"), set_cell("f", b"q", 1000, b"y"))
    assert versions(table) == [(1000, b"y")]
    table.write(b"r", set_cell("f", b"q", 1000, b"x"), {"set_cell": {"family_name": "g"}})
    assert versions(table) == [(1000, b"x"), (0, b"")]


@pytest.mark.parametrize(("granularity", "tick"), [("MILLIS", 1000), ("MICROS", 1)])
def test_timestamps_are_cut_to_the_granularity(stubs, instance, granularity, tick):
    table = stubs.create_table(instance, FAMILIES, granularity=granularity)
    before = now_micros()
    table.write(b"r", set_cell("f", b"a", -1, b""), from_client(set_cell("f", b"b", -1, b"")))
    (first, _), (second, _) = versions(table)
    assert before - before % tick <= first == second <= now_micros() and first % tick == 0

    generated = [
        from_client(set_cell("f", b"", MAX_INT64, b"")),
        from_client(add("sum", b"", 1999, 1)),
    ]
    table.write(b"r", DELETE_ROW, *generated)
    assert versions(table) == [(MAX_INT64 // tick * tick, b""), (1999 // tick * tick, int64(1))]


def test_a_table_of_microseconds_takes_any_of_them(stubs, instance):
    table = stubs.create_table(instance, granularity="MICROS")
    table.write(b"r", *(set_cell("f", b"q", micros, b"") for micros in (1, 2, 3, 4)))
    table.write(b"r", delete_column("f", b"q", 2, 4))
    assert versions(table) == [(4, b""), (1, b"")]


# Deletes


@pytest.mark.parametrize(
    ("start", "end", "left"),
    [
        (0, 0, []),
        (1000, 3000, [LAST_MILLI, 3000, 0]),
        (2000, 0, [1000, 0]),
        (0, 1000, [LAST_MILLI, 3000, 2000, 1000]),
        (0, LAST_MILLI, [LAST_MILLI]),
        (4000, 5000, [LAST_MILLI, 3000, 2000, 1000, 0]),
    ],
)
def test_a_delete_takes_a_half_open_range_of_one_column(table, start, end, left):
    stamps = (0, 1000, 2000, 3000, LAST_MILLI)
    table.write(b"r", *(set_cell("f", b"q", micros, b"") for micros in stamps))
    table.write(b"r", set_cell("f", b"q\0", 2000, b"other"), set_cell("g", b"q", 2000, b"other"))
    table.write(b"r", delete_column("f", b"q", start, end))
    assert versions(table) == [(micros, b"") for micros in left] + [(2000, b"other")] * 2


def test_wider_deletes_take_the_future_too_and_may_find_nothing(table):
    for key in (b"r", b"s"):
        table.write(key, set_cell("f", b"q", FUTURE, b""), set_cell("g", b"q", FUTURE, b""))
    table.write(b"r", delete_family("f"))
    table.write(b"s", DELETE_ROW)
    table.write(b"t", delete_column("f", b"q"), delete_family("g"), DELETE_ROW)
    assert table.read() == [(b"r", "g", b"q", FUTURE, b"")]


@pytest.mark.parametrize(
    "delete",
    [
        delete_column("f", b"q"),
        delete_column("f", b"q", 1000, 9000),
        delete_family("f"),
        DELETE_ROW,
    ],
)
def test_a_delete_removes_only_what_came_before_it(table, delete):
    steps = [set_cell("f", b"q", 5000, b"gone"), delete, set_cell("f", b"q", 2000, b"older")]
    table.write(b"together", *steps)
    for step in steps:
        table.write(b"apart", step)
    assert versions(table) == [(2000, b"older")] * 2


# Aggregates


def test_each_timestamp_is_its_own_accumulator(table):
    for number in (5, -7, 3):
        table.write(b"r", *(add(kind, b"q", 1000, number) for kind in ("sum", "min", "max")))
    table.write(b"r", add("min", b"q", 0, 9), add("max", b"q", 0, -9), add("sum", b"q", 0, 0))
    assert [(cell[1], *cell[3:]) for cell in table.read()] == [
        (family, micros, int64(number))
        for family, newer, older in (("max", 5, -9), ("min", -7, 9), ("sum", 1, 0))
        for micros, number in ((1000, newer), (0, older))
    ]


@pytest.mark.parametrize(("granularity", "tick"), [("MILLIS", 1000), ("MICROS", 1)])
def test_an_accumulator_may_be_at_the_servers_time(stubs, instance, granularity, tick):
    table = stubs.create_table(instance, FAMILIES, granularity=granularity)
    merge = fold("merge_to_cell", "sum", b"q", -1, {"raw_value": int64(3)})
    before = now_micros()
    table.write(b"r", set_cell("f", b"q", -1, b"v"), add("sum", b"q", -1, 4), merge)
    (now, _), total = versions(table)
    assert before - before % tick <= now <= now_micros() and total == (now, int64(7))


def test_a_sum_wraps(table):
    table.write(b"r", add("sum", b"", 0, MAX_INT64), add("sum", b"", 0, 2))
    assert versions(table) == [(0, int64(-MAX_INT64))]


@pytest.mark.parametrize("kind", ["add_to_cell", "merge_to_cell"])
def test_a_number_has_three_spellings(table, kind):
    for value in ({"int_value": -1}, {"bytes_value": int64(20)}, {"raw_value": int64(300)}):
        table.write(b"r", fold(kind, "sum", b"", 0, value))
    assert versions(table) == [(0, int64(319))]


@pytest.mark.parametrize("null", [None, {}, {"type_": {"int64_type": {}}}])
def test_merging_a_null_does_nothing(table, null):
    nothing = fold("merge_to_cell", "min", b"q", 0, null)
    table.write(b"r", nothing)
    assert not check(table, b"r", if_true=[nothing])
    assert bulk(table, [entry(b"r", nothing), entry(b"s", nothing, GOOD)]) == ["OK", "OK"]
    assert check(table, b"s", if_false=[nothing])
    assert table.read() == [(b"s", "f", b"good", 1000, b"v")]


def test_a_delete_resets_an_accumulator(table):
    table.write(b"r", add("max", b"q", 1000, 50))
    table.write(b"r", add("max", b"q", 1000, 60), delete_family("max"), add("max", b"q", 1000, 2))
    assert versions(table) == [(1000, int64(2))]
    table.write(b"r", delete_column("max", b"q", 1000, 2000))
    table.write(b"r", add("max", b"q", 1000, 1))
    assert versions(table) == [(1000, int64(1))]


def random_change(rng, cells):
    """Returns a mutation, and applies it to `cells`, which maps (family, qualifier, micros)."""
    place = family, qualifier, micros = (
        rng.choice(list(FAMILIES)),
        rng.choice([b"", b"a"]),
        1000 * rng.randrange(4),
    )
    roll, number = rng.random(), rng.randrange(-99, 99)
    if roll < 0.7:
        combine = {"sum": sum, "min": min, "max": max}.get(family)
        cells[place] = combine([cells[place], number]) if combine and place in cells else number
        return add(*place, number) if combine else set_cell(*place, int64(number))
    end = rng.choice([0, micros + 1000, micros + 2000])
    mutation, scope, start = delete_column(*place, end), place[:2], micros
    if roll > 0.93:
        mutation, scope = rng.choice([(delete_family(family), (family,)), (DELETE_ROW, ())])
        start = end = 0
    for cell in list(cells):
        if cell[: len(scope)] == scope and start <= cell[2] < (end or MAX_INT64):
            del cells[cell]
    return mutation


@pytest.mark.parametrize("seed", range(40 if FULL else 2))
def test_random_lists_apply_in_order(table, seed):
    rng, cells = random.Random(seed), {}
    for _ in range(100):
        table.write(b"r", *(random_change(rng, cells) for _ in range(rng.choice([1, 3, 30]))))
        places = sorted(cells, key=lambda place: (*place[:2], -place[2]))
        assert table.read() == [(b"r", *place, int64(cells[place])) for place in places]


# Refusals


def changed(mutation, **fields):
    [(kind, body)] = mutation.items()
    return {kind: body | fields}


SOME_ADD = add("sum", b"q", 0, 1)
MISMATCH = "Timestamp granularity mismatch"
MALFORMED = {
    "nothing set": ({}, "nothing set"),
    "only an origin": (from_client({}), "nothing set"),
    "unaligned": (set_cell("f", b"q", 1001, b""), MISMATCH),
    "unaligned by choice": (
        set_cell("f", b"q", 1, b"") | {"timestamp_origin": "USER_SPECIFIED"},
        MISMATCH,
    ),
    "unaligned in no family": (set_cell("none", b"q", 1, b""), MISMATCH),
    "negative": (set_cell("f", b"q", -1000, b""), "negative"),
    "negative and generated": (from_client(set_cell("f", b"q", -2, b"")), "negative"),
    "long qualifier": (set_cell("f", bytes(16385), 0, b""), "16384"),
    "long qualifier to delete": (delete_column("f", bytes(16385)), "16384"),
    "long qualifier to add to": (add("sum", bytes(16385), 0, 1), "16384"),
    "unaligned start": (delete_column("f", b"q", 1, 2000), MISMATCH),
    "unaligned end": (delete_column("f", b"q", 0, 2001), MISMATCH),
    "negative start": (delete_column("f", b"q", -1000, 0), "negative"),
    "negative end": (delete_column("f", b"q", 0, -1), "negative"),
    "empty range": (delete_column("f", b"q", 1000, 1000), "range"),
    "inverted range": (delete_column("f", b"q", 2000, 1000), "range"),
    "unaligned add": (add("sum", b"q", 1, 1), MISMATCH),
    "negative add": (add("sum", b"q", -1000, 1), "negative"),
    "add without a time": (changed(SOME_ADD, timestamp=None), "raw_timestamp_micros"),
    "add with a typed time": (changed(SOME_ADD, timestamp={"int_value": 0}), "raw_timestamp"),
    "typed qualifier": (changed(SOME_ADD, column_qualifier={"string_value": "q"}), "raw_value"),
    "add of a null": (changed(SOME_ADD, input=None), "input"),
    "merge of a float": (fold("merge_to_cell", "sum", b"q", 0, {"float_value": 1}), "input"),
    "merge of a string": (
        fold("merge_to_cell", "sum", b"", 0, {"string_value": "8 bytes!"}),
        "input",
    ),
    "short state": (fold("merge_to_cell", "sum", b"q", 0, {"bytes_value": bytes(7)}), "8 bytes"),
    "empty state": (fold("merge_to_cell", "sum", b"q", 0, {"raw_value": b""}), "8 bytes"),
}
MISFITS = {
    "set in no family": (set_cell("none", b"q", 0, b""), "NOT_FOUND"),
    "set in no name": (set_cell("", b"q", 0, b""), "NOT_FOUND"),
    "add in no family": (add("none", b"q", 0, 1), "NOT_FOUND"),
    "null in no family": (fold("merge_to_cell", "none", b"q", 0, None), "NOT_FOUND"),
    "column of no family": (delete_column("none", b"q"), "NOT_FOUND"),
    "no family to delete": (delete_family("none"), "NOT_FOUND"),
    "set in a sum": (set_cell("sum", b"q", 0, int64(1)), "INVALID_ARGUMENT"),
    "add to a plain one": (add("f", b"q", 0, 1), "INVALID_ARGUMENT"),
    "null in a plain one": (fold("merge_to_cell", "f", b"q", 0, None), "INVALID_ARGUMENT"),
}


def assert_single_rows_refuse(table, mutation, code, phrase):
    """Whichever branch of a check it is in, and whichever would run."""
    table.write(b"r", set_cell("g", b"q", 0, b"kept"))
    bad = [DELETE_ROW, GOOD, mutation]
    with refused(code, phrase):
        table.write(b"r", *bad)
    for key in (b"r", b"absent"):
        for branches in ((bad, [GOOD]), ([GOOD], bad)):
            with refused(code, phrase):
                check(table, key, None, *branches)
    assert versions(table) == [(0, b"kept")]


@pytest.mark.parametrize(("mutation", "phrase"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_mutation_fails_the_whole_call(table, mutation, phrase):
    assert_single_rows_refuse(table, mutation, "INVALID_ARGUMENT", phrase)
    with refused("INVALID_ARGUMENT", phrase):
        bulk(table, [entry(b"a", GOOD), entry(b"b", delete_family("none"), mutation)])
    assert table.keys() == [b"r"]


@pytest.mark.parametrize(("mutation", "code"), MISFITS.values(), ids=MISFITS)
def test_a_mutation_that_suits_no_family_fails_its_entry_alone(table, mutation, code):
    assert_single_rows_refuse(table, mutation, code, "family")
    entries = [entry(b"a", GOOD), entry(b"b", GOOD, mutation, GOOD), entry(b"c", GOOD)]
    assert bulk(table, entries) == ["OK", code, "OK"]
    assert bulk(table, entries[1:2]) == [code]
    assert table.keys() == [b"a", b"c", b"r"]


CALLS = {
    "MutateRow": lambda table, key: table.write(key, GOOD),
    "MutateRows": lambda table, key: bulk(table, [entry(b"a", GOOD), entry(key, GOOD)]),
    "CheckAndMutateRow": lambda table, key: check(table, key, None, [GOOD], [GOOD]),
    "ReadModifyWriteRow": lambda table, key: modify(table, key, append("f", b"q", b"v")),
}


@pytest.mark.parametrize("method", CALLS)
def test_each_call_checks_its_key_and_table(stubs, table, method):
    call = CALLS[method]
    with refused("INVALID_ARGUMENT", "Row keys must be non-empty"):
        call(table, b"")
    with refused("INVALID_ARGUMENT", "4096"):
        call(table, bytes(4097))
    with refused("NOT_FOUND"):
        call(Table(stubs, table.name + "x"), b"r")
    with refused("INVALID_ARGUMENT"):
        call(Table(stubs, table.id), b"r")
    with refused("UNIMPLEMENTED", "authorized views"):
        send(stubs, method, authorized_view_name=f"{table.name}/authorizedViews/v")
    with refused("INVALID_ARGUMENT", "No rules" if "Modify" in method else "No mutations provided"):
        key = {} if method == "MutateRows" else {"row_key": b"r"}
        send(stubs, method, table_name=table.name, **key)
    assert table.read() == []


def send(stubs, method, *request, **fields):
    reply = getattr(stubs.data, method)(*request, **fields)
    return list(reply) if method == "MutateRows" else reply


def test_an_entry_needs_a_mutation(table):
    with refused("INVALID_ARGUMENT", "No mutations provided"):
        bulk(table, [entry(b"a", GOOD), entry(b"b")])
    assert table.read() == []


@pytest.mark.parametrize("method", CALLS)
def test_damaged_requests_get_no_code_that_is_retried(stubs, table, method):
    mutations = [GOOD, SOME_ADD, delete_column("g", b"q", 1000, 2000), delete_family("g")]
    one = entry(b"r", *mutations, token=b"12345678", start_time={"seconds": 2**40})
    fields = {
        "MutateRow": one,
        "MutateRows": {"entries": [one, entry(b"s", GOOD)]},
        "CheckAndMutateRow": {"row_key": b"r", "true_mutations": mutations},
        "ReadModifyWriteRow": {"row_key": b"r", "rules": [append("f", b"q", b"v")] * 2},
    }[method]
    request = getattr(pb, f"{method}Request")
    name, rest = (
        request(**part).SerializeToString() for part in ({"table_name": table.name}, fields)
    )
    with refused("INVALID_ARGUMENT", "malformed"):
        send(stubs, method, name + rest[:-1])
    assert table.read() == []
    # Fields from the future, of each wire type, and the table's name last.
    send(stubs, method, b"\xf8\x07\x01\xf9\x07" + bytes(8) + rest + b"\xfd\x07" + bytes(4) + name)

    rng = random.Random(1)
    for _ in range(5000 if FULL else 150):
        damaged = bytearray(rest)
        damaged[rng.randrange(len(rest))] = rng.randrange(256)
        try:
            send(stubs, method, name + damaged)
        except library("grpc").RpcError as error:
            lasting = ("INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION", "UNIMPLEMENTED")
            assert error.code().name in lasting, damaged


# Limits


def test_a_row_takes_100000_mutations_or_rules(stubs, table):
    head = {"table_name": table.name, "row_key": b"r"}
    calls = [
        ("MutateRow", {"mutations": [SOME_ADD]}),
        ("CheckAndMutateRow", {"true_mutations": [SOME_ADD]}),
        ("CheckAndMutateRow", {"false_mutations": [SOME_ADD]}),
        ("ReadModifyWriteRow", {"rules": [increment("f", b"q", 1)]}),
    ]
    for method, fields in calls:
        request = getattr(pb, f"{method}Request")(**head)
        with refused("INVALID_ARGUMENT", "100000"):
            send(stubs, method, repeated(request, LIMIT + 1, **fields))
        send(stubs, method, repeated(request, LIMIT, **fields))
    assert [cell[4] for cell in table.read()] == [int64(LIMIT), int64(2 * LIMIT)]


def test_long_lists_on_a_wide_row(stubs, instance):
    table = stubs.create_table(instance, {"f": {"gc_rule": {"max_num_versions": 2}}})
    names = [b"%06d" % number for number in range(LIMIT if FULL else 5000)]
    table.write(b"r", *(set_cell("f", name, 1000, name) for name in reversed(names)))
    reply = modify(table, b"r", *(append("f", name, b"+") for name in reversed(names)))
    assert [cell[4] for cell in reply] == [name + b"+" for name in names]
    table.write(b"r", *(delete_column("f", name, 1000, 2000) for name in names))
    assert table.read() == reply


def test_the_entries_share_100000_mutations_and_replies_stay_small(server, table):
    request = pb.MutateRowsRequest(table_name=table.name)
    with refused("INVALID_ARGUMENT", "100000"):
        pairs = repeated(request, LIMIT // 2 + 1, entries=[entry(b"r", GOOD, GOOD)])
        send(table.stubs, "MutateRows", pairs)
    assert table.read() == []

    entries = [entry(b"r", SOME_ADD), entry(b"r", delete_family("n" * 64))]
    with Stubs(server.bigtable_address, max_receive_message_length=4 << 20) as strict:
        replies = send(strict, "MutateRows", repeated(request, LIMIT // 2, entries=entries))
    answers = [(each.index, each.status.code) for reply in replies for each in reply.entries]
    assert answers == [(index, 5 * (index % 2)) for index in range(LIMIT)]
    assert versions(table) == [(0, int64(LIMIT // 2))]


def test_entries_out_of_key_order_keep_their_statuses_and_their_order_in_a_row(table):
    entries, codes, last = [], [], {}
    for n in range(300):
        key, fits = b"%02d" % (n * 7 % 20), n % 11 != 0
        token = {"token": b"%08d" % n} if n % 100 == 50 else {}
        entries.append(entry(key, set_cell("f" if fits else "nope", b"q", 0, b"%d" % n), **token))
        codes.append("OK" if fits else "NOT_FOUND")
        last |= {key: b"%d" % n} if fits else {}
    assert bulk(table, entries) == codes
    assert [(cell[0], cell[4]) for cell in table.read()] == sorted(last.items())


def test_a_big_batch_reports_each_entry(table):
    families = ["none" if number % 5 == 3 else "f" for number in range(14)]
    cells = [set_cell(family, b"q", 0, bytes(1 << 20)) for family in families]
    codes = bulk(table, [entry(b"%02d" % number, cell) for number, cell in enumerate(cells)])
    assert codes == ["OK" if family == "f" else "NOT_FOUND" for family in families]
    assert table.keys() == [b"%02d" % number for number, code in enumerate(codes) if code == "OK"]


def peak_bytes(server):
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) << 10


def test_a_flood_of_tiny_messages_takes_no_memory_to_refuse(stele, instance):
    size = (255 if FULL else 32) << 20
    with Stubs(stele.bigtable_address) as stubs:
        name = stubs.create_table(instance).name
        floods = [
            ("MutateRows", {"entries": [{}]}),
            ("MutateRows", {"entries": [entry(b"r", DELETE_ROW)]}),
            ("MutateRow", {"mutations": [DELETE_ROW]}),
            ("CheckAndMutateRow", {"false_mutations": [{}]}),
            ("ReadModifyWriteRow", {"rules": [increment("f", b"", 0)]}),
        ]
        before = peak_bytes(stele)
        for method, fields in floods:
            request = getattr(pb, f"{method}Request")
            count = size // request(**fields).ByteSize()
            with refused("INVALID_ARGUMENT"):
                send(stubs, method, repeated(request(table_name=name), count, **fields))
        # Parsed messages would take over 20 times the size. A sanitizer keeps what is freed.
        assert peak_bytes(stele) - before < 12 * size


# CheckAndMutateRow

IF_TRUE, IF_FALSE = [set_cell("g", b"ran", 0, b"true")], [set_cell("g", b"ran", 0, b"false")]
NEWEST = {"cells_per_column_limit_filter": 1}


def chain(*filters):
    return {"chain": {"filters": filters}}


@pytest.mark.parametrize(
    ("predicate", "matches"),
    [
        (None, True),
        ({}, True),
        ({"block_all_filter": True}, False),
        ({"value_regex_filter": b"old"}, True),
        (chain(NEWEST, {"value_regex_filter": b"old"}), False),
        (chain(NEWEST, {"value_regex_filter": b"new"}), True),
        ({"cells_per_row_offset_filter": 1}, True),
        ({"cells_per_row_offset_filter": 2}, False),
        ({"cells_per_row_limit_filter": 1}, True),
        ({"family_name_regex_filter": "g"}, False),
        ({"row_key_regex_filter": b"r"}, True),
        ({"row_key_regex_filter": b"s"}, False),
        ({"timestamp_range_filter": {"start_timestamp_micros": 1001}}, True),
        ({"timestamp_range_filter": {"start_timestamp_micros": 2001}}, False),
        ({"strip_value_transformer": True}, True),
        ({"apply_label_transformer": "a"}, True),
        (chain({"sink": True}, {"block_all_filter": True}), True),
        ({"condition": {"predicate_filter": NEWEST, "false_filter": NEWEST}}, False),
    ],
)
def test_a_check_takes_the_branch_that_its_predicate_chooses(table, predicate, matches):
    table.write(b"r", set_cell("f", b"q", 1000, b"old"), set_cell("f", b"q", 2000, b"new"))
    assert check(table, b"r", predicate, IF_TRUE, IF_FALSE) == matches
    assert versions(table)[2:] == [(0, b"true" if matches else b"false")]
    assert not check(table, b"absent", predicate, IF_TRUE, IF_FALSE)
    assert versions(table)[0] == (0, b"false")


def test_either_branch_may_be_empty(table):
    assert not check(table, b"r", if_true=IF_TRUE)
    assert table.read() == []
    assert not check(table, b"r", if_false=IF_FALSE)
    assert check(table, b"r", if_false=[DELETE_ROW])
    assert versions(table) == [(0, b"false")]
    assert check(table, b"r", if_true=[DELETE_ROW])
    assert not check(table, b"r", if_true=IF_TRUE)


def test_a_bad_predicate_runs_neither_branch(table):
    with refused("INVALID_ARGUMENT"):
        check(table, b"r", {"value_regex_filter": b"("}, IF_TRUE, IF_FALSE)
    with refused("NOT_FOUND"):
        check(table, b"r", {"family_name_regex_filter": "none"}, IF_TRUE, IF_FALSE)
    assert table.read() == []


# ReadModifyWriteRow


def test_rules_build_on_each_other_and_the_reply_has_only_their_results(table):
    table.write(b"r", GOOD, set_cell("f", b"n", 1000, int64(1)), set_cell("f", b"n", 0, b"older"))
    before = now_micros()
    reply = modify(
        table,
        b"r",
        append("g", b"z", b"a"),
        increment("f", b"n", 10),
        append("f", b"joined", bytes(7)),
        append("g", b"z", b"b"),
        append("f", b"joined", b"\x05"),
        increment("f", b"joined", 1),
        increment("g", b"", 0),
        append("g", b"empty", b""),
        increment("f", b"n", -100),
    )
    now = reply[0][3]
    assert before - before % 1000 <= now <= now_micros() and now % 1000 == 0
    assert reply == [
        (b"r", "f", b"joined", now, int64(6)),
        (b"r", "f", b"n", now, int64(-89)),
        (b"r", "g", b"", now, int64(0)),
        (b"r", "g", b"empty", now, b""),
        (b"r", "g", b"z", now, b"ab"),
    ]
    older = [(b"r", "f", b"n", 1000, int64(1)), (b"r", "f", b"n", 0, b"older")]
    assert table.read() == [(b"r", "f", b"good", 1000, b"v"), *reply[:2], *older, *reply[2:]]


def test_a_result_replaces_a_cell_from_the_future_and_wraps(table):
    table.write(b"r", set_cell("f", b"n", FUTURE, int64(MAX_INT64)))
    reply = modify(table, b"r", increment("f", b"n", 1))
    assert reply == table.read() == [(b"r", "f", b"n", FUTURE, int64(-(2**63)))]


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        *((increment("f", b"%d" % size, 1), "FAILED_PRECONDITION") for size in (0, 7, 9)),
        (increment("f", b"first", 1), "FAILED_PRECONDITION"),
        (increment("none", b"q", 1), "NOT_FOUND"),
        (append("none", b"q", b"v"), "NOT_FOUND"),
        (increment("sum", b"q", 1), "INVALID_ARGUMENT"),
        (append("max", b"q", b"v"), "INVALID_ARGUMENT"),
        (append("f", bytes(16385), b"v"), "INVALID_ARGUMENT"),
        ({"family_name": "f", "column_qualifier": b"q"}, "INVALID_ARGUMENT"),
    ],
)
def test_a_refused_rule_undoes_those_before_it(table, rule, code):
    table.write(b"r", *(set_cell("f", b"%d" % size, 0, bytes(size)) for size in (0, 7, 9)))
    before = table.read()
    with refused(code):
        modify(table, b"r", append("f", b"first", b"v"), rule)
    assert table.read() == before


# Atomicity

THREADS, ROUNDS = 8, 25


def together(work):
    """The results of `work(thread, round)`."""
    with ThreadPoolExecutor(THREADS) as pool:
        runs = pool.map(lambda thread: [work(thread, n) for n in range(ROUNDS)], range(THREADS))
        return [result for run in runs for result in run]


def test_concurrent_increments_are_exact(table):
    def count(*_):
        table.write(b"s", SOME_ADD)
        first, second = modify(table, b"r", increment("f", b"n", 1), increment("g", b"n", 1))
        assert first[4] == second[4]
        return first[4]

    assert sorted(together(count)) == [int64(n + 1) for n in range(THREADS * ROUNDS)]
    assert versions(table)[-1] == (0, int64(THREADS * ROUNDS))


def test_one_of_concurrent_checks_wins(table):
    def claim(thread, number):
        key, name = b"%02d" % number, b"%d" % thread
        return [] if check(table, key, if_false=[set_cell("f", name, 0, b"")]) else [(key, name)]

    winners = sorted(sum(together(claim), []))
    assert [key for key, _ in winners] == [b"%02d" % number for number in range(ROUNDS)]
    assert [(cell[0], cell[2]) for cell in table.read()] == winners


def test_a_reader_never_sees_half_a_mutation(table):
    def rewrite(thread, number):
        value = b"%d.%d" % (thread, number)
        cells = [set_cell(family, value, 0, value) for family in "fg"]
        assert bulk(table, [entry(b"r", DELETE_ROW, *cells), entry(b"s", GOOD)]) == ["OK", "OK"]
        first, second = table.read(rows={"row_keys": [b"r"]})
        assert first[4] == second[4]

    together(rewrite)


# Google's own clients


def test_the_classic_client_writes(classic, table):
    rows = classic.table(table.id)
    row = rows.direct_row(b"r")
    row.set_cell("f", b"q", b"v")
    assert row.commit().code == 0
    guarded = rows.conditional_row(
        b"r", library("google.cloud.bigtable.row_filters").PassAllFilter(True)
    )
    guarded.set_cell("g", b"q", b"yes", state=True)
    assert guarded.commit()
    counter = rows.append_row(b"r")
    counter.increment_cell_value("f", b"n", 4)
    assert counter.commit()["f"][b"n"][0][0] == int64(4)
    assert [cell[4] for cell in table.read()] == [int64(4), b"v", b"yes"]


def test_the_data_client_writes_and_learns_which_entry_failed(data, instance_id, table):
    api = library("google.cloud.bigtable.data")
    rows = data.get_table(instance_id, table.id)
    rows.mutate_row(b"a", [api.SetCell("f", b"q", b"v"), api.AddToCell("sum", b"q", 3, 0)])
    entries = [api.RowMutationEntry(name, api.SetCell(name, b"q", b"w")) for name in "fxg"]
    with pytest.raises(api.MutationsExceptionGroup) as failure:
        rows.bulk_mutate_rows(entries)
    assert [error.index for error in failure.value.exceptions] == [1]
    cells = [(cell[0], cell[4]) for cell in table.read()]
    assert cells == [(b"a", b"v"), (b"a", int64(3)), (b"f", b"w"), (b"g", b"w")]
