"""What each call means, through happybase where it has the call."""

import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hbase_servers import FULL, STELE
from thrift_clients import SETTINGS, api, connect, failure, full_client, library

HBASE = "IOError: org.apache.hadoop.hbase."
BAD_ARGUMENT = "TApplicationException: java.lang.IllegalArgumentException: "


def command(server, name, *arguments):
    subprocess.run([STELE, name, "--connect", server.native_address, *arguments], check=True)


def fill(table, keys):
    with table.batch() as batch:
        for key in keys:
            batch.put(key, {b"f:q": key})


def keys_of(table, **options):
    return [key for key, _ in table.scan(**options)]


@pytest.mark.parametrize(("transport", "protocol"), SETTINGS)
def test_one_port_takes_every_transport_and_protocol(server, table, transport, protocol):
    with closing(connect(server.thrift_port, transport=transport, protocol=protocol)) as other:
        same = other.table(table.name)
        cells = {b"f:\0\xff:": bytes(range(256)) * 4096, b"g:": b""}
        same.put(b"\x80", cells, timestamp=2**62)
        assert same.counter_inc(b"n", b"f:n", -(2**63)) == -(2**63)
        assert list(same.scan(reverse=True, limit=1)) == [(b"\x80", cells)]
        assert same.cells(b"\x80", b"g:", include_timestamp=True) == [(b"", 2**62)]
        assert failure(other.table("none").row, b"r") == HBASE + "TableNotFoundException: none"
        assert same.families() == table.families()


@pytest.mark.parametrize("compat", ["0.90", "0.92", "0.94", "0.96", "0.98"])
def test_scans_at_every_compat_level(server, table, compat):
    for timestamp, key in enumerate([b"a", b"b", b"c"], 1):
        table.put(key, {b"f:q": key}, timestamp=timestamp)
    with closing(connect(server.thrift_port, compat=compat)) as other:
        same = other.table(table.name)
        assert keys_of(same, row_start=b"b") == [b"b", b"c"]
        assert keys_of(same, row_stop=b"b") == [b"a"]
        assert keys_of(same, timestamp=3) == [b"a", b"b"]
        assert keys_of(same, row_stop=b"c", timestamp=2) == [b"a"]
        assert keys_of(same, columns=[b"g"]) == []


def test_the_service_has_happybases_field_numbers():
    def shape(spec):
        if hasattr(spec, "thrift_spec"):
            return {number: shape(field[:-1]) for number, field in spec.thrift_spec.items()}
        if isinstance(spec, tuple):
            return [shape(part) for part in spec if not isinstance(part, str)] + [
                part for part in spec if isinstance(part, str)
            ]
        return spec

    def includes(ours, theirs):
        if isinstance(theirs, dict):
            return all(
                number in ours and includes(ours[number], theirs[number]) for number in theirs
            )
        if isinstance(theirs, list):
            return len(ours) == len(theirs) and all(map(includes, ours, theirs))
        return ours == theirs

    theirs = library("Hbase_thrift").Hbase
    # HBase 2 dropped this one, and happybase does not use it.
    calls = set(theirs.thrift_services) - {"getRowOrBefore"}
    assert len(calls) > 40
    for name in [call + end for call in calls for end in ("_args", "_result")]:
        assert includes(shape(getattr(api().Hbase, name)), shape(getattr(theirs, name))), name


def test_the_life_of_a_table(connection, table):
    name = table.name.decode()
    table.put(b"r", {b"f:q": b"v"})
    assert table.name in connection.tables()
    assert failure(connection.create_table, name, {"f": {}}).startswith("AlreadyExists")
    assert failure(connection.delete_table, name).startswith(HBASE + "TableNotDisabled")
    assert failure(connection.enable_table, name).startswith(HBASE + "TableNotDisabled")
    scanner = connection.client.scannerOpen(name, b"", None, {})
    assert len(connection.client.scannerGet(scanner)) == 1

    connection.disable_table(name)
    client = full_client(connection)
    assert not connection.is_table_enabled(name) and not client.isTableAvailable(name)
    assert client.getTableNamesWithIsTableEnabled()[table.name] is False
    assert set(table.families()) == {b"f", b"g"}
    for call in (
        lambda: table.row(b"r"),
        lambda: table.put(b"r", {b"f:q": b"w"}),
        lambda: table.counter_inc(b"r", b"f:n"),
        lambda: keys_of(table),
        lambda: connection.client.scannerGet(scanner),
        lambda: connection.disable_table(name),
    ):
        assert failure(call).startswith(HBASE + "TableNotEnabledException")

    connection.enable_table(name)
    assert client.isTableAvailable(name)
    connection.compact_table(name)
    connection.compact_table(name, major=True)
    assert table.row(b"r") == {b"f:q": b"v"}

    connection.delete_table(name, disable=True)
    assert table.name not in connection.tables() and table.regions() == []
    assert failure(connection.compact_table, name).startswith(HBASE + "TableNotFound")
    connection.create_table(name, {"f": {}})
    assert table.row(b"r") == {}
    assert failure(connection.client.scannerGet, scanner).startswith(HBASE + "TableNotFound")


def test_descriptors_come_back_as_given(connection):
    given = {"max_versions": 7, "in_memory": True, "block_cache_enabled": True, "time_to_live": 99}
    words = {"compression": "gz", "bloom_filter_type": "ROWCOL"}
    connection.create_table("described", {"plain": {}, "set:": given | words})
    families = connection.table("described").families()
    assert families[b"set"].items() >= (given | {"name": b"set:", "compression": b"GZ"}).items()
    defaults = {"max_versions": 3, "bloom_filter_type": b"NONE", "time_to_live": 2**31 - 1}
    assert families[b"plain"].items() >= defaults.items()
    for families in ({"f": {"max_versions": 0}}, {"f": {"compression": "zip"}}, {".f": {}}):
        assert failure(connection.create_table, "bad", families).startswith("IllegalArgument")


def test_a_colon_makes_a_family_its_empty_qualifier(table):
    table.put(b"r", {b"f:": b"1", b"f:a:b": b"2", b"g:q": b"3"})
    assert table.row(b"r", [b"f:"]) == {b"f:": b"1"}
    assert table.row(b"r", [b"f"]) == {b"f:": b"1", b"f:a:b": b"2"}
    assert table.row(b"r", [b"f", b"f:a:b"]) == {b"f:a:b": b"2"}
    assert len(table.row(b"r", [])) == 3
    table.delete(b"r", [b"f:"])
    assert table.row(b"r") == {b"f:a:b": b"2", b"g:q": b"3"}
    table.delete(b"r", [b"f"])
    assert table.row(b"r") == {b"g:q": b"3"}


def test_rows_come_in_the_order_asked_less_the_missing(table):
    keys = [b"%04d" % number for number in range(700)]
    fill(table, keys[::2])
    assert [key for key, _ in table.rows(keys[::-1] + [b"0000"])] == keys[-2::-2] + [b"0000"]


def test_many_rows_with_repeats(table):
    with table.batch() as batch:
        for i in range(0, 400, 2):
            batch.put(b"%d" % i, {b"f:q": b"%d" % i})
    numbers = [*range(400), *(i % 7 for i in range(100)), *range(50)]
    expected = [(b"%d" % i, {b"f:q": b"%d" % i}) for i in numbers if i % 2 == 0]
    assert table.rows([b"%d" % i for i in numbers]) == expected


if FULL:

    def test_a_reply_past_its_limit_is_refused_before_it_is_all_read(stele):
        with closing(connect(stele.thrift_port)) as connection:
            connection.create_table("t", {"f": {}})
            table = connection.table("t")
            table.put(b"big", {b"f:q": bytes(10 << 20)})
            assert "over the limit" in failure(table.rows, [b"none"] * 16 + [b"big"] * 256)
        status = Path(f"/proc/{stele.process.pid}/status").read_text()
        assert int(status.split("VmHWM:")[1].split()[0]) << 10 < 2 << 30


def test_a_reads_timestamp_is_exclusive_and_a_deletes_is_not(table):
    for timestamp in (10, 20, 30, 40):
        table.put(b"r", {b"f:q": b"%d" % timestamp}, timestamp=timestamp)
    assert table.cells(b"r", b"f:q") == [b"40", b"30", b"20"]
    assert table.cells(b"r", b"f:q", versions=1, timestamp=40) == [b"30"]
    assert table.rows([b"r"], timestamp=31) == [(b"r", {b"f:q": b"30"})]
    assert table.row(b"r", timestamp=0) == {}
    table.delete(b"r", timestamp=30)
    assert table.cells(b"r", b"f:q") == [b"40"]


def test_a_delete_beats_a_put_in_the_same_batch_but_not_in_mutate_row(connection, table):
    with table.batch(wal=False) as batch:
        batch.delete(b"r", [b"f:a"])
        batch.put(b"r", {b"f:a": b"1", b"f:b": b"2"})
    assert table.row(b"r") == {b"f:b": b"2"}
    changes = [api().Mutation(False, b"f:a", b"3"), api().Mutation(True, b"f")]
    connection.client.mutateRow(table.name, b"r", changes, {})
    assert table.row(b"r") == {b"f:a": b"3"}


def test_a_missing_family_fails_its_row_and_the_deletes(table):
    fill(table, [b"old"])
    batch = table.batch()
    batch.delete(b"old")
    batch.put(b"bad", {b"f:q": b"v", b"none:q": b"v"})
    batch.put(b"good", {b"f:q": b"v"})
    assert failure(batch.send).startswith(HBASE + "regionserver.NoSuchColumnFamilyException")
    assert keys_of(table) == [b"good", b"old"]


def test_a_put_is_seen_after_a_burst_of_increments(server, connection, table):
    def count(_):
        with closing(connect(server.thrift_port)) as own:
            return [own.table(table.name).counter_inc(b"r", b"f:n") for _ in range(50)]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(sum(pool.map(count, range(4)), [])) == list(range(1, 201))
    connection.client.incrementRows([api().TIncrement(table.name, b"r", b"f:n", 2)] * 2000)
    assert table.counter_get(b"r", b"f:n") == 4200
    table.counter_set(b"r", b"f:n", 7)
    assert table.counter_dec(b"r", b"f:n") == 6
    table.put(b"r", {b"f:n": b"short"})
    assert failure(table.counter_inc, b"r", b"f:n").startswith(HBASE + "DoNotRetryIOException")


def test_append_and_check_and_put(connection, table):
    client = full_client(connection)
    for expected in ([b"b", b"a"], [b"bb", b"aa"]):
        cells = client.append(api().TAppend(table.name, b"r", [b"g:q", b"f:q"], [b"a", b"b"]))
        assert [cell.value for cell in cells] == expected

    def swap(old, new):
        return client.checkAndPut(table.name, b"s", b"f:q", old, api().Mutation(0, b"f:q", new), {})

    steps = [(b"x", b"1"), (None, b""), (None, b"2"), (b"", b"3"), (b"1", b"4"), (b"2", b"5")]
    assert [swap(*step) for step in steps] == [False, True, True, False, False, True]
    assert table.row(b"s") == {b"f:q": b"5"}


def test_attributes_are_honoured_or_refused(connection, table):
    client, hour_ago = connection.client, int(time.time() - 3600) * 1000
    for row, seconds in ((b"dead", 60), (b"live", 7200), (b"stillborn", -1)):
        attributes = {b"_ttl": struct.pack(">q", seconds * 1000), b"other": b"x"}
        client.mutateRowTs(table.name, row, [api().Mutation(0, b"f:q", b"v")], hour_ago, attributes)
    assert keys_of(table) == [b"live"]
    assert "raw scans" in failure(client.scannerOpen, table.name, b"", None, {b"_raw_": b"\xff"})
    assert "visibility" in failure(client.getRow, table.name, b"r", {b"VISIBILITY": b"x"})
    put = [api().Mutation(0, b"f:q", b"v")]
    assert "access control" in failure(client.mutateRow, table.name, b"r", put, {b"acl": b"x"})


def test_bad_arguments_leave_the_connection_usable(connection, table):
    for call in (
        lambda: table.row(b""),
        lambda: table.row(b"r" * 32768),
        lambda: table.row(b"r", timestamp=-1),
        lambda: table.put(b"r", {b"f": b"v"}),
        lambda: table.put(b"r", {b"f:q": b"v"}, timestamp=-1),
        lambda: connection.table("a/b").row(b"r"),
        lambda: keys_of(table, filter="NoSuchFilter("),
    ):
        assert failure(call).startswith(BAD_ARGUMENT)
    assert keys_of(table) == []


def test_scans_cross_tablets_as_they_split_and_merge(server, connection, table):
    keys = [b"%03d" % number for number in range(300)]
    name = table.name.decode()
    fill(table, keys)
    for row in ("100", "200"):
        command(server, "split", name, row)
    regions = table.regions()
    assert [region["start_key"] for region in regions] == [b"", b"100", b"200"]
    found = connection.client.getRegionInfo(table.name + b",150,99999999999999")
    assert (found.name, found.endKey) == (regions[1]["name"], b"200")
    connection.client.majorCompact(found.name)
    connection.client.compact(found.name[-33:-1])

    assert keys_of(table, row_start=b"099", row_stop=b"201", batch_size=7) == keys[99:201]
    assert keys_of(table, row_start=b"200", row_stop=b"099", reverse=True) == keys[200:99:-1]
    assert keys_of(table, row_prefix=b"1") == keys[100:200]
    for reverse in (False, True):
        assert keys_of(table, row_start=b"100", row_stop=b"100", reverse=reverse) == [b"100"]
    assert keys_of(table, row_start=b"200", row_stop=b"100") == []
    # As in HBase, a filter starts afresh in each region.
    assert keys_of(table, filter="PageFilter(1)") == [b"000", b"100", b"200"]
    assert keys_of(table, filter="WHILE RowFilter(<, 'binary:150')") == keys[:150]

    scan = table.scan(batch_size=10)
    seen = [next(scan)[0] for _ in range(50)]
    command(server, "merge", name, "100")
    command(server, "split", name, "250")
    assert seen + [key for key, _ in scan] == keys


def test_filter_text(table):
    for key, value in ((b"u1", b"4"), (b"u2", b"5"), (b"v'", b"6")):
        table.put(key, {b"f:q": value})
    table.put(b"u3", {b"g:q": b"9"})
    at_least_5 = "SingleColumnValueFilter('f', 'q', >=, 'binary:5', true, true)"
    assert keys_of(table, filter=f"PrefixFilter('u') AND {at_least_5}") == [b"u2"]
    assert list(table.scan(filter="PrefixFilter('v''') AND KeyOnlyFilter()")) == [
        (b"v'", {b"f:q": b""})
    ]


@pytest.mark.parametrize("reverse", [False, True])
def test_scan_batching_cuts_a_huge_row_evenly(table, reverse):
    columns = [b"%s:%05d" % (family, number) for family in (b"f", b"g") for number in range(2500)]
    table.put(b"huge", dict.fromkeys(columns, b"v" * 2000), wal=False)
    fill(table, [b"a", b"z"])
    results = list(
        table.scan(scan_batching=700, batch_size=2, sorted_columns=True, reverse=reverse)
    )
    assert [len(cells) for _, cells in results] == [1] + [700] * 7 + [100, 1]
    assert [column for key, cells in results if key == b"huge" for column in cells] == columns


def test_a_scanner_can_be_used_from_another_connection(server, connection, table):
    fill(table, [b"a", b"b1", b"b2", b"c"])
    scanner = connection.client.scannerOpenWithPrefix(table.name, b"b", [], {})
    assert connection.client.scannerGetList(scanner, 0) == []
    assert connection.client.scannerGet(scanner)[0].row == b"b1"
    connection.close()
    with closing(connect(server.thrift_port, protocol="compact")) as other:
        assert [result.row for result in other.client.scannerGetList(scanner, 2**31 - 1)] == [b"b2"]
        assert other.client.scannerGet(scanner) == []
        other.client.scannerClose(scanner)
        for call in (other.client.scannerGet, other.client.scannerClose):
            assert failure(call, scanner) == "IllegalArgument: scanner ID is invalid"


def test_a_native_table_is_seen_in_milliseconds(server, connection):
    command(server, "shell", "-e", "CREATE TABLE native (z, a)")
    table = connection.table("native")
    table.put(b"r", {b"z:q": b"1", b"a:q": b"2"}, timestamp=5)
    [(_, cells)] = table.scan(sorted_columns=True, include_timestamp=True)
    assert list(cells.items()) == [(b"a:q", (b"2", 5)), (b"z:q", (b"1", 5))]
    append = api().TAppend(b"native", b"r", [b"z:q", b"a:q"], [b"3", b"4"])
    cells = full_client(connection).append(append)
    assert [cell.value for cell in cells] == [b"24", b"13"]
    assert abs(cells[0].timestamp / 1000 - time.time()) < 600


def test_the_server_says_what_it_is(connection):
    client = full_client(connection)
    assert client.getThriftServerType() == 1
    assert client.getClusterId() == client.getClusterId() != b""
