"""Tables with indexes, through HBase's stock client (java/IndexChecks.java) and happybase."""

import re
import subprocess
from contextlib import closing

import pytest
from hbase_servers import STELE, run_java
from thrift_clients import api, connect, failure, full_client

ORDERS = ", ".join(f"('{i:04}', 'a:q', 'v{i:04}')" for i in range(1000))
TABLES = f"""
    CREATE TABLE orders (a, b, INDEX a) SPLITS ('0500');
    INSERT INTO orders VALUES {ORDERS};
    CREATE TABLE places (a, b, z, INDEX a, QUALIFIER INDEX a, SPATIAL INDEX b DIMENSIONS 3,
                         SPATIAL INDEX z) SPLITS ('3');
"""
SHAPELESS = "which has a spatial index: "


def hql(stele, script):
    command = [STELE, "shell", "--connect", stele.native_address]
    return subprocess.check_output(command, input=script, text=True)


def indexes(stele):
    return re.findall(r"(?:\w+ )?INDEX [^,)\n]+", hql(stele, "SHOW CREATE TABLE places"))


@pytest.fixture
def connection(stele):
    hql(stele, TABLES)
    with closing(connect(stele.thrift_port)) as opened:
        yield opened


def test_the_java_client(stele):
    hql(stele, TABLES)
    before = indexes(stele)
    assert len(before) == 4
    assert run_java("IndexChecks", stele.address).split()[1::2] == ["filters", "shapes", "schemas"]
    assert indexes(stele) == before


def test_filter_strings(connection):
    def rows(text, **options):
        return [key for key, _ in connection.table("orders").scan(filter=text, **options)]

    def where(test):
        return f"SingleColumnValueFilter('a', 'q', {test}, true, true)"

    connection.table("orders").put(b"0499", {b"a:q": b"moved"})
    between = where(">=, 'binary:v0498'") + " AND " + where("<, 'binary:v0502'")
    assert rows(between, batch_size=1) == [b"0498", b"0500", b"0501"]
    assert rows(where("=, 'binaryprefix:v012'"), reverse=True, limit=2) == [b"0129", b"0128"]
    assert rows("ValueFilter(=, 'binary:moved')", columns=[b"a"]) == [b"0499"]


def test_thrift_refuses_what_is_not_a_shape(stele, connection):
    places, client = connection.table("places"), full_client(connection)

    def refusal(call, *arguments):
        text = failure(call, *arguments)
        assert "DoNotRetryIOException" in text
        return text

    assert SHAPELESS in refusal(places.put, b"put", {b"a:q": b"1", b"z:q": b"POINT(1)"})
    bad = api().Mutation(column=b"z:q", value=b"no")
    assert SHAPELESS in refusal(client.checkAndPut, b"places", b"checked", b"z:q", b"", bad, {})
    append = api().TAppend(b"places", b"appended", [b"z:q"], [b"POINT(1 2)"])
    assert "cannot increment or append" in refusal(client.append, append)

    batch = places.batch()
    for key, value in ((b"1", b"POINT(1 2)"), (b"2", b"POINT(1"), (b"4", b"POINT(3 4)")):
        batch.put(key, {b"z:q": value})
    assert re.search(f"row '2': .*{SHAPELESS}", refusal(batch.send))
    assert [key for key, _ in places.scan()] == [b"1", b"4"]

    before = indexes(stele)
    connection.disable_table("places")
    connection.enable_table("places")
    assert indexes(stele) == before
