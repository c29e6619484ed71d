"""Tables that HQL has given indexes."""

import re
import subprocess

import pytest
from bigtable_clients import refused, set_cell
from bigtable_writes import append, bulk, check, entry, increment, modify
from hbase_servers import STELE

SHAPELESS = "which has a spatial index: "
GOOD, BAD = (set_cell("g", b"q", 1000, value) for value in (b"POINT(1 2)", b"POINT(1"))


def hql(server, table, statement):
    path = "/".join(table.name.split("/")[1::2])
    command = [STELE, "shell", "--connect", server.native_address]
    return subprocess.check_output(command, input=statement.format(f"'/{path}'"), text=True)


@pytest.fixture
def table(server, stubs, instance):
    made = stubs.create_table(instance, ("f", "g", "h"), splits=[b"3"])
    indexes = "INDEX f, QUALIFIER INDEX f, SPATIAL INDEX g, SPATIAL INDEX h DIMENSIONS 3"
    hql(server, made, f"ALTER TABLE {{}} ADD ({indexes})")
    return made


def test_what_is_not_a_shape_is_refused(table):
    with refused("INVALID_ARGUMENT", SHAPELESS):
        table.write(b"r", set_cell("f", b"q", 1000, b"v"), BAD)
    with refused("INVALID_ARGUMENT", SHAPELESS):
        check(table, b"r", if_true=[GOOD], if_false=[BAD])
    for rule in (append("g", b"q", b"POINT(1 2)"), increment("g", b"q", 1)):
        with refused("INVALID_ARGUMENT", "spatial index"):
            modify(table, b"r", append("f", b"q", b"v"), rule)
    assert table.keys() == []


@pytest.mark.parametrize("token", [{}, {"token": b"8 bytes!"}])
def test_a_bad_entry_fails_alone(table, token):
    entries = [entry(b"%d" % i, BAD if i == 2 else GOOD, **token) for i in range(1, 5)]
    assert bulk(table, entries) == ["OK", "INVALID_ARGUMENT", "OK", "OK"]
    assert table.keys() == [b"1", b"3", b"4"]
    [reply] = table.stubs.data.MutateRows(table_name=table.name, entries=entries[1:2])
    assert SHAPELESS in reply.entries[0].status.message


def test_a_range_of_values(table):
    table.write_rows({b"%d" % i: [set_cell("f", b"q", 1000, b"v%d" % i)] for i in range(9)})
    table.write(b"3", set_cell("f", b"q", 2000, b"moved"))
    values = {"value_range_filter": {"start_value_closed": b"v2", "end_value_open": b"v5"}}
    steps = [{"family_name_regex_filter": "f"}, {"cells_per_column_limit_filter": 1}, values]
    assert table.keys(filter={"chain": {"filters": steps}}) == [b"2", b"4"]


def test_changes_of_the_schema_keep_indexes(server, stubs, table):
    def indexes():
        return re.findall(r"(?:\w+ )?INDEX [^,)\n]+", hql(server, table, "SHOW CREATE TABLE {}"))

    before = indexes()
    assert len(before) == 4
    changes = [{"id": name, "update": {"gc_rule": {"max_num_versions": 2}}} for name in "fgh"]
    changes += [{"id": "x", "create": {}}, {"id": "x", "drop": True}]
    stubs.admin.ModifyColumnFamilies(name=table.name, modifications=changes)
    stubs.admin.DropRowRange(name=table.name, delete_all_data_from_table=True)
    stubs.admin.UpdateTable(
        table={"name": table.name, "deletion_protection": True},
        update_mask={"paths": ["deletion_protection"]},
    )
    assert indexes() == before
