"""Imports from a real MariaDB."""

import os
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from urllib.parse import quote

import pytest
from bulk_harness import FULL, mapped, refusal, run, text
from mariadb_server import MariaDb, make_certificate

PASSWORD = "s3cr/et@:%?é"
LOGIN = f"reader:{quote(PASSWORD, safe='')}"
# Each of these would spoil an import that went by the server's defaults.
HOSTILE = (
    "sql_select_limit = 1, time_zone = '-07:00', net_write_timeout = 1, max_statement_time = 0.5, "
    "tx_isolation = 'READ-UNCOMMITTED', sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', NAMES latin1"
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with MariaDb(tmp_path_factory.mktemp("mariadb")) as started:
        started.sql(f"""
            CREATE USER reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}', blind@'127.0.0.1';
            GRANT SELECT, PROCESS ON *.* TO reader@'127.0.0.1';
            GRANT SELECT ON d.* TO blind@'127.0.0.1';
            CREATE TABLE one (id INT PRIMARY KEY) SELECT 1 AS id;
            CREATE TABLE many (id INT PRIMARY KEY, money INT, pad TEXT)
                SELECT seq AS id, 100 AS money, REPEAT('x', 1000) AS pad FROM seq_1_to_3000""")
        yield started


@pytest.fixture
def maria(server):
    server.sql(f'DROP TABLE IF EXISTS t; SET GLOBAL init_connect = "SET {HOSTILE}"')
    return server


def url(maria, table="t", login=LOGIN, host="127.0.0.1"):
    return f"mysql://{login}@{host}:{maria.port}/d/{quote(table, safe='')}"


def query(maria, sql):
    return url(maria, ""), "--query", sql


def column(db, name):
    return {row: cells.get("main:" + name) for row, cells in db.rows().items()}


def keys(*arguments, **options):
    return [row for row, _ in mapped(*arguments, **options)]


TYPES = {
    "TINYINT": ["-128", "127"],
    "INT(6) ZEROFILL": ["42", "4294967295"],
    "MEDIUMINT": ["-8388608", "0"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807"],
    "BIGINT UNSIGNED": ["18446744073709551615", "0"],
    "DECIMAL(65,30)": [f"-{'9' * 35}.{'1' * 30}", "0.5"],
    "BIT(1)": ["0", "1"],
    "BIT(64)": ["x'8000000000000001'", "5"],
    "DATE": ["'0000-00-00'", "'2024-00-00'", "'9999-12-31'"],
    "DATETIME": ["'0000-00-00 00:00:00'", "'1000-01-01 00:00:01'"],
    "DATETIME(6)": ["'2024-02-29 23:59:59.000001'", "'2024-01-01'", "0"],
    "TIMESTAMP(3) NULL": ["'2038-01-19 03:14:07.120'", "0"],
    "TIME(2)": ["'-838:59:59.99'", "'00:00:00'", "'25:00:00.01'", "'-00:00:00.5'"],
    "YEAR": ["0", "2155"],
    "CHAR(5)": ["''", "' a'"],
    "VARCHAR(20)": ["'😀 é\\t\\n\\\\\\0'", "''", "'trailing '"],
    "VARCHAR(20) CHARACTER SET latin1": ["'é€ÿ'"],
    "TEXT CHARACTER SET utf16": ["'日本😀'"],
    "BINARY(4)": ["x'ff00'"],
    "LONGBLOB": [
        f"x'{bytes(range(256)).hex()}'",
        "REPEAT(x'fe', 512)",
        "REPEAT(x'fd', 513)",
        "REPEAT(x'00ff', 800000)",
        "''",
    ],
    "ENUM('a', 'é,b')": ["'é,b'", "'not one of them'"],
    "SET('x', 'y', 'z')": ["'z,x'", "''"],
    "JSON": ["""'{"a": [1.10, null, "é"]}'"""],
    "POINT": ["POINT(1.5, -2)"],
    "UUID": ["'123e4567-e89b-12d3-a456-426614174000'"],
    "INET6": ["'2001:db8::1'"],
    "INT INVISIBLE": ["7"],
}


def test_every_type_is_what_the_servers_own_client_prints(maria, db):
    names = [f"c{i}" for i in range(len(TYPES))]
    definitions = ", ".join(f"{name} {kind}" for name, kind in zip(names, TYPES, strict=True))
    rows = [", ".join([str(i), *((v + ["NULL"] * 6)[i] for v in TYPES.values())]) for i in range(6)]
    listed = ", ".join(["id", *names])
    maria.sql(f"""CREATE TABLE t (id INT PRIMARY KEY, {definitions}, twice INT AS (id * 2));
        INSERT INTO t ({listed}) VALUES ({"), (".join(rows)})""")
    expected = {}
    for line in maria.sql(f"SELECT {listed}, twice FROM t"):
        fields = zip(["id", *names, "twice"], map(text, line), strict=True)
        expected[text(line[0])] = {f"main:{n}": value for n, value in fields if value != "NULL"}

    summary = db.load(url(maria))
    assert (summary["rows"], summary["warnings"]) == (6, [])
    assert db.rows() == expected
    assert db.load(url(maria), "--verify")["verify"]["same"] == 6


def test_coordinates_and_geometries_get_a_spatial_index(maria, db):
    maria.sql("CREATE TABLE t (id INT PRIMARY KEY, x DOUBLE, y DECIMAL(9, 6), g GEOMETRY)")
    maria.sql("INSERT INTO t VALUES (1, 10.75, 59.91, POINT(1, 2)), (2, NULL, NULL, NULL)")
    for _ in range(2):  # The second replaces the rows of the first.
        db.load(url(maria), "--point", "x,y")
    assert db.rows()["1"]["geometry:"] == "POINT(10.75 59.91)"
    db.load(
        *query(maria, "SELECT id, ST_AsBinary(g) g FROM t"),
        "--key",
        "id",
        "--spatial-index",
        "g",
        table="w",
    )
    assert db.hql("SELECT g FROM w WHERE INTERSECTS(g, 'POINT(1 2)') KEYS_ONLY") == b"1\n"


def test_floats_keep_every_bit(maria):
    def single(number):
        return struct.pack("f", float(number))

    singles = ["16777215", "0.1", "1.2345678", "-3.4028234e38", "1.17549435e-38"]
    doubles = ["0.30000000000000004", "100000", "1.7976931348623157e308", "5e-324", "-0.1"]
    rows = ", ".join(f"({i}, {singles[i]}, {doubles[i]})" for i in range(5))
    maria.sql(f"CREATE TABLE t (id INT PRIMARY KEY, f FLOAT, d DOUBLE); INSERT t VALUES {rows}")
    for source in ([url(maria)], query(maria, "SELECT * FROM t")):
        found = [cells for _, cells in mapped(*source)]
        assert [single(cells["main:f"]) for cells in found] == list(map(single, singles))
        assert [float(cells["main:d"]) for cells in found] == list(map(float, doubles))
        assert (found[1]["main:f"], found[1]["main:d"]) == ("0.1", "100000")


@pytest.mark.parametrize(
    ("indexes", "key"),
    [("UNIQUE A (a), PRIMARY KEY (c, b)", "3#2"), ("UNIQUE A (n), KEY B (a), UNIQUE C (b)", "2")],
)
def test_the_key_is_the_primary_key_or_a_unique_one_without_nulls(maria, indexes, key):
    maria.sql(f"""CREATE TABLE t (n INT, a INT NOT NULL, b INT NOT NULL, c INT NOT NULL, {indexes});
        INSERT t VALUES (0, 1, 2, 3)""")
    assert keys(url(maria)) == [key]
    assert keys(*query(maria, "SELECT a, b AS renamed, c FROM t AS alias;")) == [key]


def test_a_key_that_may_not_be_unique_is_never_guessed(maria, db):
    maria.sql("CREATE TABLE t (a INT, b INT, UNIQUE (a)); INSERT t VALUES (NULL, 1), (NULL, 2)")
    assert "--key" in db.refusal(url(maria))
    assert keys(url(maria), "--key", "b") == ["1", "2"]
    for sql in (
        "SELECT money FROM many",
        "SELECT id, b FROM one, t",
        "SELECT id, b + 1 AS c FROM one, t",
        "SELECT id, money FROM many UNION ALL SELECT id, 0 FROM one",
        "SELECT * FROM (SELECT id, b AS money FROM one, t) AS many",
    ):
        assert "--key" in db.refusal(*query(maria, sql)), sql
    assert ":1: " in db.refusal(url(maria), "--key", "a")


def test_any_column_can_date_the_rows(maria, db):
    maria.sql("CREATE TABLE t (id INT PRIMARY KEY, day DATE); INSERT t VALUES (1, '2001-09-09')")
    db.load(url(maria), "--timestamp", "day")
    assert {cell[2] for cell in db.cells()} == {999_993_600 * 10**9}


def test_rejected_rows_are_csv(maria, db, tmp_path):
    maria.sql("""CREATE TABLE t (id INT PRIMARY KEY, v TEXT, k TEXT);
        INSERT t VALUES (1, 'a', 'x'), (2, 'say "b",\\nthen', NULL)""")
    assert db.load(url(maria), "--key", "k", "--rejects", tmp_path / "bad.csv")["rejected"] == 1
    assert mapped(tmp_path / "bad.csv") == [("2", {"main:id": "2", "main:v": 'say "b",\nthen'})]


def test_odd_names(maria, db):
    name = "a`b'; -- é/@?"
    maria.sql("""CREATE TABLE `a``b'; -- é/@?` (`select` INT PRIMARY KEY, `x``: y` TEXT INVISIBLE,
            `w``hen?` BIGINT, `row` INT);
        INSERT `a``b'; -- é/@?` (`select`, `x``: y`, `w``hen?`, `row`) VALUES (1, 'v', 0, 2)""")
    db.load(url(maria, name), "--changed-column", "W`HEN?", "--since", "2024-01-01")
    cells = {"main:select": "1", "main:x`: y": "v", "main:w`hen?": "0", "main:row": "2"}
    assert db.rows() == {"1": cells}


def test_an_engine_without_snapshots_gets_a_warning(maria, db):
    maria.sql("CREATE TABLE t (id INT PRIMARY KEY) ENGINE MyISAM SELECT 1 AS id")
    for source in ([url(maria)], query(maria, "SELECT id FROM t")):
        [warning] = db.load(*source)["warnings"]
        assert "MyISAM" in warning


def test_the_session_is_not_the_servers_default(maria):
    sql = "SELECT @@net_write_timeout > 3600 AS a, @@max_statement_time = 0 AS b, @@tx_read_only c"
    assert keys(*query(maria, sql), "--key", "a,b,c") == ["1#1#1"]


@contextmanager
def halted_import(maria, db, *options):
    """Imports `many`, and holds the server at row 2000. Gives the connection's id and the run."""
    gated = query(maria, "SELECT * FROM many WHERE IF(id = 2000, GET_LOCK('gate', 600), 1)")
    waiting = "SELECT id FROM information_schema.PROCESSLIST WHERE state = 'User lock'"
    with ThreadPoolExecutor() as pool, maria.session("DO GET_LOCK('gate', 600)"):
        running = pool.submit(run, "import", *gated, "--table", "t", *db.where, *options)
        found = maria.wait_until(lambda: maria.sql(waiting) or running.done())
        yield (None if found is True else int(found[0][0])), running


def test_transfers_during_the_import_do_not_show(maria, db):
    with halted_import(maria, db) as (_, running):
        maria.sql("""BEGIN; UPDATE many SET money = money - 7 WHERE id = 1;
            UPDATE many SET money = money + 7 WHERE id = 2999; COMMIT""")
    assert running.result().returncode == 0, running.result().stderr
    assert column(db, "money") == {str(i): "100" for i in range(1, 3001)}


@pytest.mark.parametrize("what", ["CONNECTION", "QUERY"])
def test_a_killed_read_imports_nothing(maria, db, what):
    with halted_import(maria, db) as (connection, running):
        maria.sql(f"KILL {what} {connection}")
        result = running.result()
    assert result.returncode == 2
    assert b"/d/: row " in result.stderr
    assert db.hql("GET LISTING") == b""


def test_a_silent_server_times_out(maria, db):
    with socket.create_server(("127.0.0.1", 0)) as mute, ThreadPoolExecutor() as pool:
        address = f"mysql://127.0.0.1:{mute.getsockname()[1]}/d/t"
        connecting = pool.submit(db.refusal, address, "--timeout", "1s")
        with halted_import(maria, db, "--timeout", "1s") as (_, running):
            assert b"--timeout of 1s" in running.result().stderr
        assert "--timeout of 1s" in connecting.result()


def test_passwords(maria, db, write):
    bare = url(maria, "one", "reader", host="localhost")
    assert keys(bare, "--password-file", write("password", PASSWORD + "\r\n")) == ["1"]
    assert keys(bare, env={**os.environ, "MYSQL_PWD": PASSWORD}) == ["1"]
    assert "s3cr" not in str(db.load(url(maria, "one")))
    assert "No such file" in db.refusal(bare, "--password-file", "missing")
    for source, cause in [
        (url(maria, "one", "reader:s3cr"), "Access denied"),
        (url(maria, "absent"), "doesn't exist"),
        (url(maria, "one", "reader:1/s3cr"), "%2F"),
        ("mysql://reader:s3cr/d/one", "host or port"),
        (url(maria, "one").replace("mysql", "mariadb"), "mariadb:// cannot be read"),
        (url(maria, "one") + "?password=s3cr", "no parameters"),
    ]:
        message = db.refusal(source)
        assert cause in message and "s3cr" not in message


def test_tls(maria, db, tmp_path):
    cipher = "SELECT VARIABLE_VALUE v FROM information_schema.SESSION_STATUS"
    source = query(maria, cipher + " WHERE VARIABLE_NAME = 'Ssl_version'")
    assert keys(*source, "--key", "v", "--source-ca", maria.certificate)[0].startswith("TLS")
    assert "TLS" in db.refusal(url(maria, "one"), "--source-ca", make_certificate(tmp_path)[0])


def test_a_query_can_only_read(maria, db, write):
    root = url(maria, "", "root")
    local = write("local", "5\n")
    for sql, cause in [
        ("DROP TABLE one", "SELECT"),
        ("SELECT 1; DROP TABLE one", "syntax"),
        ("DELETE FROM one RETURNING id", "READ ONLY"),
        (f"LOAD DATA LOCAL INFILE '{local}' INTO TABLE one", ""),
        ("SELECT id, id FROM one", "two columns named 'id'"),
        ("SELECT id FROM one WHERE id = ?", "has a ?"),
    ]:
        assert cause in db.refusal(root, "--query", sql, "--key", "id")
    assert maria.sql("SELECT id FROM one") == [[b"1"]]


def test_options_that_do_not_fit(maria, db):
    many = url(maria, "many")
    assert "--changed-column" in db.refusal(many, "--since", "2024-01-01")
    assert "not a TIMESTAMP" in db.refusal(many, "--changed-column", "pad")
    assert "no column" in db.refusal(many, "--changed-column", "id` OR `id")
    assert "either" in db.refusal(many, "--query", "SELECT 1")
    assert "either" in refusal("import", url(maria, ""), "--dry-run")


CLOCKS = {
    "timestamp": ("TIMESTAMP NULL", "NOW()"),
    "local datetime": ("DATETIME(6)", "CONVERT_TZ(NOW(6), '+00:00', '-11:00')"),
    "seconds": ("INT", "UNIX_TIMESTAMP()"),
    "milliseconds": ("BIGINT", "UNIX_TIMESTAMP() * 1000"),
    "microseconds": ("BIGINT", "UNIX_TIMESTAMP() * 1000000"),
    "nanoseconds": ("BIGINT UNSIGNED", "UNIX_TIMESTAMP() * 1000000000"),
}


@pytest.mark.parametrize(
    "clock", CLOCKS if FULL else ["timestamp", "local datetime", "milliseconds"]
)
def test_a_catch_up_misses_nothing_and_can_be_repeated(maria, db, clock):
    kind, now = CLOCKS[clock]
    maria.sql(f"""CREATE TABLE t (id INT PRIMARY KEY, v TEXT, changed {kind});
        SET timestamp = UNIX_TIMESTAMP() - 86400;
        INSERT t SELECT seq, 'old', {now} FROM seq_1_to_4""")
    # The import's clock is two days ahead, so the open transaction is older than any margin.
    maria.sql("SET GLOBAL init_connect = 'SET timestamp = UNIX_TIMESTAMP() + 2 * 86400'")
    source = url(maria), "--changed-column", "changed"
    with maria.session(f"BEGIN; UPDATE t SET v = 'late', changed = {now} WHERE id = 1", "COMMIT"):
        since = db.load(*source)["next_since"]
    assert set(column(db, "v").values()) == {"old"}
    maria.sql(f"""UPDATE t SET v = NULL, changed = {now} WHERE id = 2;
        INSERT t VALUES (5, 'new', {now}), (6, 'null', NULL), (7, 'zero', 0)""")
    expected = {
        "1": "late",
        "2": None,
        "3": "old",
        "4": "old",
        "5": "new",
        "6": "null",
        "7": "zero",
    }
    assert db.load(*source, "--since", since)["rows"] == 5
    assert column(db, "v") == expected
    as_query = query(maria, "SELECT * FROM t -- all")
    summary = db.load(*as_query, *source[1:], "--since", since, "--verify")
    assert (summary["rows"], summary["verify"]["same"]) == (5, 7)
    assert {len(values) for row in db.versions().values() for values in row.values()} == {1}


def test_a_since_in_the_future_gets_a_warning(maria, db):
    maria.sql("CREATE TABLE t (id INT PRIMARY KEY, changed TIMESTAMP); INSERT t VALUES (1, NOW())")
    source = (url(maria), "--changed-column", "changed")
    summary = db.load(*source, "--since", "2024-01-01")
    assert (summary["rows"], summary["warnings"]) == (1, [])
    for since in ("2200-01-01", time.time_ns() // 1000):
        summary = db.load(*source, "--since", since)
        assert summary["rows"] == 0
        assert "--since is in the future" in summary["warnings"][0]


def test_the_margin_is_wider_when_transactions_cannot_be_seen(maria, db):
    maria.sql("CREATE TABLE t (id INT PRIMARY KEY, changed TIMESTAMP)")
    before = int(time.time())
    summary = db.load(url(maria, "t", "blind"), "--changed-column", "changed")
    since = datetime.fromisoformat(summary["next_since"]).timestamp()
    assert before - 3602 <= since <= time.time() - 3600
    assert "PROCESS" in summary["warnings"][0]


def test_a_family_that_mysql_does_not_fill_is_erased_only_on_request(maria, db):
    db.hql("CREATE TABLE t (main, notes); INSERT INTO t VALUES ('1', 'notes', 'ours')")
    assert "would erase their family 'notes'" in db.refusal(url(maria, "one"))
    db.load(url(maria, "one"), "--verify", "--repair")
    assert db.rows() == {"1": {"main:id": "1", "notes:": "ours"}}
    db.load(url(maria, "one"), "--replace")
    assert db.rows() == {"1": {"main:id": "1"}}


def test_verify_and_repair(maria, db):
    maria.sql("CREATE TABLE t LIKE many; INSERT t SELECT * FROM many")
    db.load(url(maria), "--tablets", 3)
    db.hql("ALTER TABLE t ADD (notes); INSERT INTO t VALUES ('7', 'notes', 'ours')")
    maria.sql("""UPDATE t SET money = 5 WHERE id = 10; UPDATE t SET pad = NULL WHERE id = 2000;
        DELETE FROM t WHERE id IN (1, 7, 999) OR id BETWEEN 2100 AND 2129;
        INSERT t VALUES (0, 1, ''), (9999, 1, 'z')""")
    before = db.cells()
    found = db.load(url(maria), "--verify", status=1)["verify"]
    assert db.cells() == before
    assert [found[kind] for kind in ("same", "missing", "extra", "differing")] == [2965, 2, 33, 2]
    assert [(example["kind"], example["row"]) for example in found["examples"]] == [
        *(("missing", row) for row in ("0", "9999")),
        *(("extra", str(row)) for row in (1, *range(2100, 2119))),
        *(("differing", row) for row in ("10", "2000")),
    ]

    assert db.load(url(maria), "--verify", "--repair")["verify"]["repaired"] == 37
    expected = {
        text(line[0]): {
            f"main:{name}": text(value)
            for name, value in zip(("id", "money", "pad"), line, strict=True)
            if value != b"NULL"
        }
        for line in maria.sql("SELECT * FROM t")
    }
    assert db.rows() == {**expected, "7": {"notes:": "ours"}}

    maria.sql("DELETE FROM t")
    assert db.load(url(maria), "--verify", status=1)["verify"]["extra"] == len(expected)
