"""ReadRows, SampleRowKeys and PingAndWarm, on one node and in a cluster."""

import base64
import itertools
import os
import random
import re
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from bigtable_clients import Stubs, Table, cells_of, library, pb, refused, set_cell
from cluster_harness import run, running_cluster, wait_until
from hbase_servers import Stele
from thrift_clients import connect

MIB = 1 << 20
FULL = os.environ.get("STELE_TEST_FULL") == "1"
PASS = {"pass_all_filter": True}
# With these, a client that has stopped reading takes little more from the server.
NARROW = {"http2.bdp_probe": 0, "http2.lookahead_bytes": 65536}


def fill(table, keys, value=b"v"):
    keys = list(keys)
    count = min(20_000, max(1, 4 * MIB // len(value)))
    for first in range(0, len(keys), count):
        table.write_rows({key: [set_cell("f", b"q", 1000, value)] for key in keys[first:][:count]})
    return keys


def numbered(count):
    return [b"%06d" % number for number in range(count)]


def replies_of(table, **fields):
    return table.stubs.data.ReadRows(table_name=table.name, **fields)


def keys_in(replies):
    return [key for key, _ in itertools.groupby(cell[0] for cell in cells_of(replies))]


def path_of(table):
    return "/" + "/".join(table.name.split("/")[1::2])


def command(server, name, *arguments, input=""):
    result = run(name, "--connect", server.native_address, *arguments, input=input)
    assert result.returncode == 0, result.stderr
    return result.stdout


def copies(doublings):
    """A filter that gives each cell 2**doublings times."""
    return {"chain": {"filters": [{"interleave": {"filters": [PASS, PASS]}}] * doublings}}


def features(**flags):
    encoded = base64.urlsafe_b64encode(pb.FeatureFlags(**flags).SerializeToString())
    return [("bigtable-features", encoded.decode())]


def samples_of(table, **fields):
    replies = table.stubs.data.SampleRowKeys(table_name=table.name, **fields)
    return [(reply.row_key, reply.offset_bytes) for reply in replies]


def memory_of(server, field="VmRSS"):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) << 10


def forget_peak_memory(server):
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
    return memory_of(server)


def checked_sizes(replies):
    """How many rows each message has."""
    counts = [sum(chunk.commit_row for chunk in reply.chunks) for reply in replies]
    for reply, count in zip(replies, counts, strict=True):
        assert count == 1 or count > 1 and reply.ByteSize() <= 4 * MIB
    return counts


# Row sets


def contains(bounds, key):
    return (
        key >= bounds.get("start_key_closed", b"")
        and key > bounds.get("start_key_open", b"")
        and (not bounds.get("end_key_open") or key < bounds["end_key_open"])
        and (not bounds.get("end_key_closed") or key <= bounds["end_key_closed"])
    )


def random_range(dice, keys):
    low, high = sorted(dice.sample([b"", *keys], 2))
    start = dice.choice([{}, *[{"start_key_closed": low}, {"start_key_open": low}] * 4])
    ends = [{"end_key_closed": high}, {"end_key_open": high}] * 6
    return start | dice.choice([{}, {"end_key_closed": b""}, {"end_key_open": b""}, *ends])


ODD_KEYS = sorted(
    bytes(key) for size in (1, 2, 3) for key in itertools.product(b"\0a\x80\xff", repeat=size)
)
ODD_SPLITS = [b"\0\0", b"a", b"a\xff", b"\xff"]


def check_random_row_sets(table, stored, rounds, seed):
    dice = random.Random(seed)
    for _ in range(rounds):
        keys = dice.choices(ODD_KEYS, k=dice.choice([0, 0, 1, 5, 100]))
        ranges = [random_range(dice, ODD_KEYS) for _ in range(dice.choice([0, 0, 1, 1, 3]))]
        limit, backward = dice.choice([0, 0, 1, 3, 20]), dice.random() < 0.5
        wanted = [
            key
            for key in sorted(stored, reverse=backward)
            if not (keys or ranges) or key in keys or any(contains(r, key) for r in ranges)
        ]
        request = {"rows": {"row_keys": keys, "row_ranges": ranges}}
        request |= {"rows_limit": limit, "reversed": backward}
        assert table.keys(**request) == wanted[: limit or None], request


def test_a_row_set_is_the_union_of_its_keys_and_ranges(server, stubs, instance):
    table = stubs.create_table(instance, splits=ODD_SPLITS)
    stored = fill(table, ODD_KEYS[::3])
    command(server, "flush", path_of(table))
    stored += fill(table, ODD_KEYS[1::3])
    check_random_row_sets(table, stored, 5000 if FULL else 200, seed=1)


def test_the_edges_of_row_sets(table):
    assert table.read() == []
    keys = fill(table, [b"a", b"a\0", b"b", b"k" * 4096])
    assert table.keys() == table.keys(rows={}) == table.keys(rows={"row_ranges": [{}]}) == keys
    for bounds, wanted in [
        ({"start_key_closed": b"a", "end_key_closed": b"a"}, [b"a"]),
        ({"start_key_open": b"a", "end_key_open": b"a\0"}, []),
        ({"start_key_open": b"", "end_key_closed": b""}, keys),
        ({"start_key_open": keys[-1]}, []),
    ]:
        assert table.keys(rows={"row_ranges": [bounds]}) == wanted
    assert table.keys(rows={"row_keys": [keys[-1], b"missing"]}) == keys[-1:]


@pytest.mark.parametrize("start", ["start_key_closed", "start_key_open"])
@pytest.mark.parametrize("end", ["end_key_closed", "end_key_open"])
def test_impossible_ranges(table, start, end):
    impossible = [{start: b"b", end: b"a"}]
    if "open" in start + end:
        impossible.append({start: b"a", end: b"a"})
    for bounds in impossible:
        with refused("INVALID_ARGUMENT", "start_key must be less than end_key"):
            table.read(rows={"row_ranges": [{}, bounds]})
        with refused("INVALID_ARGUMENT", "start_key must be less than end_key"):
            samples_of(table, row_range=bounds)


def test_refusals(stubs, table):
    for ranges in ([], [{}]):
        with refused("INVALID_ARGUMENT", "Row keys must be non-empty"):
            table.read(rows={"row_keys": [b"a", b""], "row_ranges": ranges})
    with refused("INVALID_ARGUMENT", "4096"):
        table.read(rows={"row_keys": [b"k" * 4097]})
    with refused("INVALID_ARGUMENT", "rows_limit"):
        table.read(rows_limit=-1)
    with refused("INVALID_ARGUMENT"):
        table.read(filter={"chain": {"filters": [PASS]}})
    for naming in (
        {"family_name_regex_filter": "nope"},
        {"column_range_filter": {"family_name": "nope"}},
    ):
        with refused("NOT_FOUND", "nope"):
            table.read(filter=naming)
    for method in (stubs.data.ReadRows, stubs.data.SampleRowKeys):
        with refused("NOT_FOUND", "missing"):
            list(method(table_name=table.name + "missing"))
        for malformed in (b"", b"\x0a\x05abc", b"\x0a\x03abc"):
            with refused("INVALID_ARGUMENT"):
                list(method(malformed))
        for view in ("authorized_view_name", "materialized_view_name"):
            with refused("UNIMPLEMENTED"):
                list(method(**{view: table.name + "/authorizedViews/v"}))


def test_a_row_that_is_filtered_out_does_not_count_toward_the_limit(table):
    keys = fill(table, numbered(10), b"no")
    fill(table, keys[1::3], b"yes")
    for rows in ({}, {"row_keys": keys}):
        request = {"rows": rows, "filter": {"value_regex_filter": b"yes"}, "rows_limit": 2}
        assert table.keys(**request) == [keys[1], keys[4]]
        assert table.keys(**request, reversed=True) == [keys[7], keys[4]]


def test_very_many_keys_and_ranges(table):
    asked = numbered(1_000_000 if FULL else 100_000)
    stored = fill(table, asked[::97])
    random.Random(2).shuffle(asked)
    assert table.keys(rows={"row_keys": asked}) == stored
    rows = {"row_keys": asked, "row_ranges": [{"start_key_closed": b"z"}]}
    assert table.keys(rows=rows, reversed=True) == stored[::-1]
    assert table.keys(rows=rows, rows_limit=500) == stored[:500]


def test_a_row_set_is_counted_before_it_is_parsed(table):
    def read(*counts):
        """The row set comes in several parts, of ranges that take two bytes each."""
        parts = [pb.ReadRowsRequest(table_name=table.name)]
        # This field of bytes has the number of `rows`.
        parts += [pb.MutateRowRequest(row_key=b"\x12\x00" * count) for count in counts]
        request = b"".join(part.SerializeToString() for part in parts)
        return cells_of(table.stubs.data.ReadRows(request))

    fill(table, [b"r"])
    assert len(read(1_000_000, 1_000_000)) == 1
    with refused("INVALID_ARGUMENT", "2000001 row keys and ranges are over the limit of 2000000"):
        read(1_000_000, 1_000_001)

    # The tag of `rows` with a 33rd bit, which protobuf's parser drops.
    named = pb.ReadRowsRequest(table_name=table.name).SerializeToString()
    rows = pb.MutateRowRequest(row_key=b"\x12\x00" * 2_000_001).SerializeToString()
    with refused("INVALID_ARGUMENT", "the request is malformed"):
        cells_of(table.stubs.data.ReadRows(named + b"\x92\x80\x80\x80\x10" + rows[1:]))


# Cells and chunks


@pytest.mark.parametrize("versions", [1, 2])
@pytest.mark.parametrize("flushed", [False, True])
def test_the_order_of_cells(server, stubs, instance, versions, flushed):
    """The families are made out of the order of their names, which is not how they are stored."""
    table = stubs.create_table(instance, ["m"])
    for family in ("z", "a"):
        stubs.admin.ModifyColumnFamilies(
            name=table.name, modifications=[{"id": family, "create": {}}]
        )
    wanted = [
        (key, family, qualifier, micros, value)
        for key, families in ((b"1", "amz"), (b"2", "mz"), (b"3", "az"))
        for family in families
        for qualifier, value in ((b"", b""), (b"\x7f", b"x" * 200), (b"\x80" * 200, b"\0"))
        for micros in (9_223_372_036_854_775_000, 0)[-versions:]
    ]
    for key, cells in itertools.groupby(reversed(wanted), lambda cell: cell[0]):
        table.write(key, *(set_cell(*cell[1:]) for cell in cells))
    if flushed:
        command(server, "flush", path_of(table))
    assert table.read() == table.read(rows={"row_keys": [b"1", b"2", b"3"]}) == wanted
    assert table.read(reversed=True) == sorted(wanted, key=lambda cell: cell[0], reverse=True)


def test_a_family_that_keeps_one_version_shows_the_newest(stubs, instance):
    table = stubs.create_table(instance, {"f": {"gc_rule": {"max_num_versions": 1}}})
    for qualifier, micros in ((b"a", 2000), (b"b", 1000), (b"a", 1000), (b"b", 3000)):
        table.write(b"r", set_cell("f", qualifier, micros, b"v"))
    wanted = [(b"r", "f", b"a", 2000, b"v"), (b"r", "f", b"b", 3000, b"v")]
    assert table.read() == table.read(rows={"row_keys": [b"r"]}) == wanted


def test_messages_start_small_and_grow_to_about_a_mebibyte(table):
    keys = fill(table, numbered(8000), b"x" * 1000)
    for rows in ({}, {"row_keys": keys}):
        replies = list(replies_of(table, rows=rows))
        assert keys_in(replies) == keys
        sizes = [reply.ByteSize() for reply in replies]
        assert max(sizes[:5]) < 40_000 and 0.99 * MIB < max(sizes) < 1.01 * MIB and len(sizes) < 40


@pytest.mark.parametrize("cell_bytes", [10_000, 6 * MIB])
def test_a_message_over_four_mebibytes_has_one_row(table, cell_bytes):
    sizes = [1, 900_000, 3_500_000, 1, 1, 6 * MIB, 1, 400_000, 4 * MIB - 400_000, 1]
    wanted = [
        (key, "f", b"%08d" % offset, 1000, key[-1:] * min(cell_bytes, size - offset))
        for key, size in zip(numbered(len(sizes)), sizes, strict=True)
        for offset in range(0, size, cell_bytes)
    ]
    for key, cells in itertools.groupby(wanted, lambda cell: cell[0]):
        table.write(key, *(set_cell(*cell[1:]) for cell in cells))
    for rows in ({}, {"row_keys": numbered(len(sizes))}):
        replies = list(replies_of(table, rows=rows))
        assert cells_of(replies) == wanted
        assert max(checked_sizes(replies)) > 1


def test_labels_and_duplicates(table):
    table.write(b"r", set_cell("f", b"q", 2000, b"new"), set_cell("f", b"q", 1000, b""))
    branches = [PASS, {"apply_label_transformer": "it"}, PASS]
    cells = table.read(filter={"interleave": {"filters": branches}})
    assert [cell[3] for cell in cells] == [2000] * 3 + [1000] * 3
    assert sorted(cells) == sorted(
        (b"r", "f", b"q", micros, value, *labels)
        for micros, value in ((2000, b"new"), (1000, b""))
        for labels in ((), (), ("it",))
    )


def test_a_filter_that_multiplies_cells_keeps_to_the_sizes(table):
    keys = fill(table, numbered(12), b"x" * 1000)
    for doublings in (9, 12):
        replies = list(replies_of(table, filter=copies(doublings), rows_limit=5))
        assert sum(checked_sizes(replies)) == 5 and len(replies) > 1
        assert [cell[0] for cell in cells_of(replies)] == sorted(keys[:5] * 2**doublings)


@pytest.mark.parametrize("doublings", [28, 63, 200])
def test_a_row_that_a_filter_makes_too_big_is_refused_unwritten(server, table, doublings):
    fill(table, [b"r"])
    before = forget_peak_memory(server)
    for rows in ({}, {"row_keys": [b"r"]}):
        with refused("FAILED_PRECONDITION", "too large"):
            table.read(rows=rows, filter=copies(doublings))
    assert memory_of(server, "VmHWM") < before + 32 * MIB


def test_the_biggest_row(stele, instance):
    with Stubs(stele.bigtable_address) as stubs:
        table = stubs.create_table(instance)
        fill(table, [b"a"])
        # Without the long run, a filter makes up the size.
        parts, request = (8, {}) if FULL else (1, {"filter": copies(3)})
        for part in range(parts):
            table.write(b"big", set_cell("f", b"%d" % part, 0, bytes(32 * MIB - 1000)))
        if FULL:
            for rows in ({}, {"row_keys": [b"big"]}):
                assert sum(len(cell[4]) for cell in table.read(rows=rows)) > 255 * MIB
        table.write(b"big", set_cell("f", b"0", 0, bytes(33 * MIB)))
        for rows in ({}, {"row_keys": [b"a", b"big"]}):
            replies = replies_of(table, rows=rows, **request)
            assert keys_in([next(replies)]) == [b"a"]
            with refused("FAILED_PRECONDITION", "too large"):
                next(replies)
        assert table.keys(filter={"strip_value_transformer": True}) == [b"a", b"big"]


def test_tables_of_other_interfaces(server, stubs):
    command(
        server,
        "shell",
        input="""
            CREATE TABLE nanos ('odd name!', f);
            INSERT INTO nanos VALUES ('1970-01-01 00:00:01.234567891', 'r', 'odd name!:q', 'a'),
                                     ('1969-12-31 23:59:59', 'r', 'f:q', 'b');
        """,
    )
    assert Table(stubs, "projects/stele/instances/default/tables/nanos").read() == [
        (b"r", "f", b"q", -1_000_000, b"b"),
        (b"r", "odd name!", b"q", 1_234_567, b"a"),
    ]


def test_cells_that_no_message_can_hold(server, stubs):
    with closing(connect(server.thrift_port)) as connection:
        connection.create_table("unfit", {"f": {}})
        for key, millis in ((b"a", 2**63 // 1000), (b"b", 2**63 // 1000 + 1)):
            connection.table("unfit").put(key, {b"f:q": b"v"}, timestamp=millis)
    table = Table(stubs, "projects/stele/instances/default/tables/unfit")
    assert table.read(rows_limit=1) == [(b"a", "f", b"q", 2**63 // 1000 * 1000, b"v")]
    for rows in ({}, {"row_keys": [b"b"]}):
        with refused("FAILED_PRECONDITION", "does not fit in 64 bits"):
            table.read(rows=rows)
    script = "CREATE TABLE latin (x'e9'); INSERT INTO latin VALUES ('r', x'e9', 'v');"
    command(server, "shell", input=script)
    with refused("FAILED_PRECONDITION", "not UTF-8"):
        Table(stubs, "projects/stele/instances/default/tables/latin").read()


def test_request_stats(table):
    def stats(**fields):
        *earlier, last = replies_of(table, request_stats_view="REQUEST_STATS_FULL", **fields)
        assert not any(reply.HasField("request_stats") for reply in earlier)
        view = last.request_stats.full_read_stats_view
        assert view.request_latency_stats.frontend_server_latency.ToNanoseconds() > 0
        counts = view.read_iteration_stats
        assert counts.rows_seen_count >= counts.rows_returned_count
        assert counts.cells_seen_count >= counts.cells_returned_count
        return counts.rows_returned_count, counts.cells_returned_count

    assert stats() == stats(rows={"row_keys": [b"a"]}) == (0, 0)
    keys = fill(table, numbered(30), b"x" * 100_000)
    table.write(keys[0], set_cell("g", b"q", 0, b""))
    assert stats() == stats(rows={"row_keys": keys}) == (30, 31)
    assert stats(rows_limit=2, filter=copies(2)) == (2, 12)
    for view in ("REQUEST_STATS_NONE", None):
        replies = replies_of(table, rows_limit=1, request_stats_view=view)
        assert not any(reply.HasField("request_stats") for reply in replies)


def check_what_is_seen(table, passes=1):
    def stats(**fields):
        *_, last = replies_of(table, request_stats_view="REQUEST_STATS_FULL", **fields)
        counts = last.request_stats.full_read_stats_view.read_iteration_stats
        rows = counts.rows_seen_count, counts.rows_returned_count
        return rows, (counts.cells_seen_count, counts.cells_returned_count)

    keys = fill(table, numbered(300))
    table.write(keys[7], set_cell("f", b"r", 1000, b"rare"))
    rare = {"value_regex_filter": b"rare"}
    assert stats() == ((300, 300), (301, 301))
    some = {"rows": {"row_keys": [*keys[6:9], b"absent"]}}
    for stored, fields in ((300, {}), (300, {"reversed": True}), (3, some)):
        rows, cells = stats(filter=rare, **fields)
        assert stored <= rows[0] <= stored * passes
        assert (rows[1], cells) == (1, (rows[0] + 1, 1))


def test_request_stats_show_what_a_filter_drops(table):
    check_what_is_seen(table)


def test_a_sparse_scan_reports_progress_to_a_client_that_takes_it(table):
    keys = fill(table, numbered(70_000))
    fill(table, keys[:1], b"low")
    fill(table, keys[-1:], b"high")
    able = features(last_scanned_row_responses=True, reverse_scans=True)
    for backward, value, key in ((False, b"high", keys[-1]), (True, b"low", keys[0])):
        rare = {"filter": {"value_regex_filter": value}}
        replies = list(replies_of(table, metadata=able, reversed=backward, **rare))
        marks = [reply.last_scanned_row_key or reply.chunks[0].row_key for reply in replies]
        assert len(marks) > 1 and marks == sorted(set(marks), reverse=backward)
        assert keys_in(replies) == [key]
    unable = (None, features(reverse_scans=True), [("bigtable-features", "?!")])
    for request in [{"metadata": able}, *({"metadata": header} | rare for header in unable)]:
        assert not any(reply.last_scanned_row_key for reply in replies_of(table, **request))


def test_the_clients_read(table, classic, data, instance_id):
    keys = fill(table, numbered(300), b"x" * 10_000)
    table.write(keys[7], *(set_cell("g", b"", micros * 1000, bytes(MIB)) for micros in range(3)))
    old, new = classic.table(table.id), data.get_table(instance_id, table.id)
    query = library("google.cloud.bigtable.data").ReadRowsQuery
    assert [row.row_key for row in old.read_rows()] == keys
    assert [row.row_key for row in new.read_rows(query(limit=200))] == keys[:200]
    assert [row.row_key for row in old.read_rows(keys[5], keys[9], end_inclusive=True)] == keys[
        5:10
    ]
    for cells in (old.read_row(keys[7]).cells["g"][b""], new.read_row(keys[7]).get_cells("g", b"")):
        assert [cell.timestamp_micros for cell in cells] == [2000, 1000, 0]
    assert old.read_row(b"missing") is None and not new.row_exists(b"missing")
    assert [key for key, _ in new.sample_row_keys()] == [b""]


# Slow readers


def test_readers_that_have_stopped_hold_little_memory(stele, instance):
    with Stubs(stele.bigtable_address, **NARROW) as stubs:
        table = stubs.create_table(instance)
        keys = fill(table, numbered(64), bytes(MIB))
        before = forget_peak_memory(stele)
        readers = [replies_of(table, rows=rows) for rows in ({}, {"row_keys": keys}) * 2]
        firsts = [next(reader) for reader in readers]
        # While another call reads it all, the others have time to go as far as they will.
        assert table.keys() == keys
        assert memory_of(stele, "VmHWM") < before + 60 * MIB
        for first, reader in zip(firsts[:2], readers, strict=False):
            assert keys_in([first, *reader]) == keys


def test_readers_that_have_stopped_do_not_stop_writes(tmp_path, instance):
    """Each would hold on to another memtable, and together more than there is room for."""
    with Stele(tmp_path, "--memory", "64M") as server, ExitStack() as connections:
        stubs = connections.enter_context(Stubs(server.bigtable_address))
        table = stubs.create_table(instance)
        readers = []
        for round in range(8):
            keys = fill(table, numbered(1000), b"%d" % round * 10_000)
            own = connections.enter_context(Stubs(server.bigtable_address, **NARROW))
            reader = replies_of(Table(own, table.name), reversed=round % 2 == 1, rows_limit=990)
            readers.append((next(reader), reader))
            command(server, "flush", path_of(table))
        for round, (first, reader) in enumerate(readers[:2]):
            assert keys_in([first, *reader]) == sorted(keys, reverse=round == 1)[:990]


def test_an_operator_cancels_a_read(stele, instance):
    at = ["--connect", stele.native_address]
    with Stubs(stele.bigtable_address, **NARROW) as stubs:
        table = stubs.create_table(instance)
        fill(table, numbered(100), bytes(MIB // 10))
        reader = replies_of(table)
        next(reader)
        (request,) = wait_until(lambda: run("requests", *at).stdout.splitlines()[1:])
        assert run("cancel", request.split()[0], *at).returncode == 0
        with refused("CANCELLED", "an operator"):
            list(reader)


def test_a_scan_that_finds_nothing_ends_with_its_call(stele, instance):
    def cpu_ticks():
        fields = Path(f"/proc/{stele.process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    def is_idle():
        before = cpu_ticks()
        time.sleep(0.2)
        return cpu_ticks() - before <= 1

    with Stubs(stele.bigtable_address) as stubs:
        table = stubs.create_table(instance)
        fill(table, numbered(3000), b"ab" * 5000)
        # Each branch reads each value to its end, so the whole scan would take most of a minute.
        branches = [{"value_regex_filter": b"[ab]*[c-z]%d[ab]*" % n} for n in range(600)]
        slow = {"interleave": {"filters": branches}}
        with refused("DEADLINE_EXCEEDED"):
            table.read(filter=slow, timeout=0.2)
        wait_until(is_idle, timeout=15)


# Samples


def test_samples(server, stubs, instance, table):
    assert samples_of(table) == [(b"", 0)]
    splits = [b"b", b"d", b"f", b"h"]
    table = stubs.create_table(instance, splits=splits[::-1])
    assert samples_of(table) == [(key, 0) for key in [*splits, b""]]
    fill(table, [b"a", b"c", b"e", b"g", b"i"], random.Random(3).randbytes(100_000))
    command(server, "flush", path_of(table))
    command(server, "merge", path_of(table), "d")

    def rounded(**bounds):
        samples = samples_of(table, row_range=bounds)
        return [(key, round(offset / 100_000)) for key, offset in samples]

    assert rounded() == [(b"b", 1), (b"d", 2), (b"f", 3), (b"h", 4), (b"", 5)]
    assert rounded(start_key_closed=b"b", end_key_open=b"f") == [(b"d", 1), (b"f", 2)]
    assert rounded(start_key_open=b"c", end_key_closed=b"e") == [(b"d", 1), (b"e", 2)]
    assert rounded(start_key_closed=b"g") == [(b"h", 1), (b"", 2)]
    assert rounded(start_key_closed=b"x", end_key_closed=b"x") == [(b"x", 1)]
    command(server, "split", path_of(table), "c")
    assert [key for key, _ in rounded()] == [b"b", b"c", b"d", b"f", b"h", b""]


def test_ping_and_warm(stubs, instance):
    assert stubs.data.PingAndWarm(name=instance) == pb.PingAndWarmResponse()


# A cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    flags = {"--lease": "1s", "--busy-rate": 1_000_000}
    with running_cluster(tmp_path_factory.mktemp("cluster"), nodes=3, flags=flags) as running:
        yield running


@pytest.fixture
def doors(cluster):
    """Stubs for each node that is awake, in the cluster's order."""
    with ExitStack() as opened:
        addresses = [node.bigtable_address for node in cluster.awake()]
        yield [opened.enter_context(Stubs(address, **NARROW)) for address in addresses]


def test_request_stats_add_up_over_nodes(doors, instance):
    table = doors[0].create_table(instance, splits=numbered(300)[50::50])
    # A scan that leaves the network thread goes on from the last row that it returned.
    check_what_is_seen(table, passes=2)


def test_every_node_reads_every_row(cluster, doors, instance):
    table = doors[0].create_table(instance, splits=ODD_SPLITS)
    stored = fill(table, ODD_KEYS[::2])
    assert len({tablet["node"] for tablet in cluster.tablets(path_of(table))}) > 1
    for seed, door in enumerate(doors):
        there = Table(door, table.name)
        check_random_row_sets(there, stored, 60, seed)
        assert [key for key, _ in samples_of(there)] == [*ODD_SPLITS, b""]


def random_filter(rng, depth=3, may_label=True, may_sink=True):
    def part(may_label=may_label, may_sink=may_sink):
        return random_filter(rng, depth - 1, may_label, may_sink)

    kind = rng.choice(["chain", "interleave", "condition", None]) if depth else None
    if kind == "condition":
        names = ("predicate_filter", "true_filter", "false_filter")
        return {kind: {name: part(may_sink=False) for name in names}}
    if kind:
        return {kind: {"filters": [part(may_label and kind != "chain"), part()]}}
    leaves = [
        PASS,
        {"row_key_regex_filter": rng.choice([b"1|4|7", b"[2-6]", rb"8\C*"])},
        {"family_name_regex_filter": rng.choice(["f", "g", "[g-z]"])},
        {"column_qualifier_regex_filter": rng.choice([b"a", b"b|c", b"[^b]"])},
        {"column_range_filter": {"family_name": "f", "start_qualifier_open": b"a"}},
        {"timestamp_range_filter": {"start_timestamp_micros": 1, "end_timestamp_micros": 2000}},
        {"value_regex_filter": rng.choice([b"1", b"[0-4]"])},
        {"value_bitmask_filter": {"mask": b"\x01"}},
        {"cells_per_row_offset_filter": rng.randrange(9)},
        {"cells_per_row_limit_filter": rng.randint(1, 4)},
        {"cells_per_column_limit_filter": rng.randint(1, 2)},
        {"strip_value_transformer": True},
    ]
    leaves += [{"apply_label_transformer": rng.choice("xy")}] * 2 * may_label
    return rng.choice(leaves + [{"sink": True}] * may_sink)


def test_every_node_filters_as_a_lone_server_does(cluster, doors, instance, table):
    rng = random.Random(5)
    spread = doors[0].create_table(instance, splits=[b"3", b"5", b"7"])
    assert len({tablet["node"] for tablet in cluster.tablets(path_of(spread))}) > 1
    places = list(itertools.product("fg", (b"a", b"b", b"c"), (0, 1000, 2000)))
    rows = {
        b"%d" % n: [set_cell(*at, b"%d" % rng.randrange(10)) for at in rng.sample(places, n + 1)]
        for n in range(10)
    }
    table.write_rows(rows)
    spread.write_rows(rows)
    harmless = [{"delete_from_column": {"family_name": "f", "column_qualifier": b"unused"}}]
    for _ in range(3000 if FULL else 100):
        row_filter, key = random_filter(rng), rng.choice(list(rows))
        there = Table(rng.choice(doors), spread.name)
        for fields in ({}, {"reversed": True, "rows_limit": 4}, {"rows": {"row_keys": list(rows)}}):
            wanted = table.read(filter=row_filter, **fields)
            assert there.read(filter=row_filter, **fields) == wanted, (row_filter, fields)
        reply = there.stubs.data.CheckAndMutateRow(
            table_name=there.name, row_key=key, predicate_filter=row_filter, true_mutations=harmless
        )
        assert reply.predicate_matched == any(cell[0] == key for cell in wanted), (row_filter, key)


def test_every_node_sees_a_change_of_schema_at_once(doors, instance):
    for round in range(4):
        table = doors[0].create_table(instance, table_id="again")
        others = [Table(door, table.name) for door in doors[1:]]
        assert all(other.read() == [] for other in others)
        family = f"new{round}"
        change = {"id": family, "create": {}}
        doors[0].admin.ModifyColumnFamilies(name=table.name, modifications=[change])
        table.write(b"r", set_cell(family, b"q", 0, b"v"))
        for other in others:
            assert other.keys(filter={"family_name_regex_filter": family}) == [b"r"]
        doors[0].admin.DeleteTable(name=table.name)
    with refused("NOT_FOUND"):
        others[0].read()


def test_a_scan_is_exact_across_a_split_a_move_and_a_death(cluster, doors, instance):
    table = doors[0].create_table(instance)
    path, keys = path_of(table), numbered(40)
    # Each row comes from its tablet in several parts.
    wanted = [(key, "f", b"%d" % n, 0, key * 30_000) for key in keys for n in range(5)]
    for key, cells in itertools.groupby(wanted, lambda cell: cell[0]):
        table.write(key, *(set_cell(*cell[1:]) for cell in cells))
    own, second, third = cluster.awake()
    cluster.output("move", path, "0", second.address)
    readers = [replies_of(table), replies_of(table, reversed=True)]
    got = [[], []]
    for change in (
        lambda: cluster.output("split", path, keys[20].decode()),
        lambda: cluster.output("move", path, keys[0].decode(), third.address),
        third.kill,
    ):
        for replies, reader in zip(got, readers, strict=True):
            replies += [next(reader), next(reader)]
        change()
    assert cells_of([*got[0], *readers[0]]) == wanted
    assert cells_of([*got[1], *readers[1]]) == sorted(wanted, key=lambda c: c[0], reverse=True)
    assert own.running
