"""Statements, their parameters and their results, as JSON."""

import base64
import json
import random

import pytest
from cli_programs import wait_until
from http_servers import JSON, serving

DONE = {"type": "done"}


def tagged(data):
    return {"base64": base64.b64encode(data).decode()}


def as_json(data):
    try:
        return data.decode()
    except UnicodeDecodeError:
        return tagged(data)


def test_any_bytes_come_back_and_are_never_read_as_hql(http):
    http.run("CREATE TABLE bytes (f)")
    samples = [
        *(bytes([byte]) for byte in range(256)),
        b"'); DROP TABLE bytes; --",
        b"x' OR ROW > '",
        b"GUID()",
        b"ends with \\",
        b"\n# ? a.b /x/ \\x41",
        b"\xed\xa0\x80",  # A surrogate.
        b"\xe0\x80\x80",  # Overlong.
        b"\xf4\x90\x80\x80",  # Past the last code point.
        "\ufeff\u2028é😀".encode(),
    ]
    parameters = [as_json(part) for data in samples for part in (data, b"f:" + data, data)]
    tuples = ", ".join(["(1, ?, ?, ?)"] * len(samples))
    assert http.run(f"INSERT INTO bytes VALUES {tuples}", *parameters)[0]["cells"] == len(samples)

    def cell(data):
        fields = dict.fromkeys(["row", "qualifier", "value"], as_json(data))
        return {"type": "cell", "family": "f", "timestamp": "1", **fields}

    assert http.run("SELECT * FROM bytes")[:-1] == [cell(data) for data in sorted(samples)]
    for data in samples[256:]:
        query = "SELECT ?:? FROM ? WHERE ROW = ? AND f = ? LIMIT ?;"
        value = tagged(data)
        assert http.run(query, "f", value, "bytes", value, value, 5)[:-1] == [cell(data)]


def test_a_long_value_is_whole_though_it_is_sent_in_slices(http):
    http.run("CREATE TABLE long (f)")
    for data in [b"", random.Random(1).randbytes(200_001), ('a😀"\n' * 50_000).encode()]:
        http.run("INSERT INTO long VALUES (1, 'r', 'f', ?)", tagged(data))
        assert http.run("SELECT * FROM long")[0]["value"] == as_json(data)


def test_64_bit_numbers_travel_as_strings(http):
    http.run("CREATE TABLE raw (f, n COUNTER) TIMESTAMP_UNIT raw")
    big = str(2**63 - 3)
    http.run("INSERT INTO raw VALUES (?, 'a', 'f', '')", {"integer": big})
    http.run("INSERT INTO raw VALUES (?, 'b', 'f', '')", -(2**62) - 1)
    stamps = [line["timestamp"] for line in http.run("SELECT f FROM raw")[:-1]]
    assert stamps == [big, str(-(2**62) - 1)]
    http.run("CREATE TABLE counters (n COUNTER)")
    http.run("INSERT INTO counters VALUES ('r', 'n', ?), ('r', 'n', '+1')", "=" + big)
    assert http.run("SELECT n FROM counters")[0]["value"] == str(2**63 - 2)


def test_each_kind_of_result(http):
    assert http.run("CREATE NAMESPACE kinds") == [DONE]

    def run(hql, *parameters):
        return http.run(hql, *parameters, namespace="kinds")[:-1]

    run("CREATE NAMESPACE inner")
    run("CREATE TABLE t (at, other, SPATIAL INDEX at) SPLITS (x'ff')")
    run("INSERT INTO t VALUES (7, 'a', 'at', 'POINT(0 0)'), (7, 'b', 'at', 'POINT(3 4)')")
    assert run("GET LISTING") == [
        {"type": "entry", "name": "inner", "is_namespace": True},
        {"type": "entry", "name": "t", "is_namespace": False},
    ]
    assert run("EXISTS TABLE t") == [{"type": "exists", "exists": True}]
    assert run("SELECT COUNT(*) FROM t") == [{"type": "count", "count": 2}]
    assert run("SHOW CREATE TABLE t")[0]["text"].startswith("CREATE TABLE t (")
    key = {"type": "cell", "row": "a", "family": "at", "qualifier": "", "timestamp": "7"}
    assert run("SELECT * FROM t LIMIT 1 KEYS_ONLY") == [key]
    assert run("DUMP TABLE t")[0] == {**key, "value": "POINT(0 0)"}
    nearest = run("SELECT * FROM t WHERE NEAREST(at, ?, ?) DISPLAY_DISTANCES", "POINT(3 4)", 2)
    assert [(line["row"], line["distance"]) for line in nearest] == [("b", 0), ("a", 5)]
    assert len(run("SELECT * FROM t WHERE WITHIN_METRES(at, ?, ?, ?)", -0.001, 0, 1e3)) == 1

    join = "SELECT y.at FROM t x JOIN t y ON INTERSECTS(x.at, y.at) LIMIT 1"
    assert run(join) == [{**key, "left_row": "a", "family": "y.at", "value": "POINT(0 0)"}]
    assert run(join + " KEYS_ONLY") == [{"type": "cell", "left_row": "a", "row": "a"}]
    [warning] = run("SELECT * FROM t x JOIN t y ON INTERSECTS(x.at, y.other)")
    assert (warning["type"], warning["line"]) == ("warning", 1)
    assert warning["message"].endswith("swap them")

    scan, text = run("EXPLAIN SELECT * FROM t")
    assert (scan["rows"], scan["cells"]) == (2, 2)
    tablets = [(t["start"], t["end"], t["rows_examined"]) for t in scan["tablets"]]
    assert tablets == [("", tagged(b"\xff"), 2), (tagged(b"\xff"), "", 0)]
    assert text["text"].endswith("returned 2 rows and 2 cells\n")


def test_an_error_has_its_code_and_its_place(http):
    assert http.error("# é\nSELECT *\n FROM nope") == {
        "type": "error",
        "status": 404,
        "code": "not_found",
        "message": "table '/nope' does not exist",
        "line": 3,
        "column": 7,
        "excerpt": " FROM nope\n      ^",
    }


@pytest.mark.parametrize(
    ("hql", "parameters", "complaint"),
    [
        (" ;", [], "no statement"),
        ("SHOW TABLES; SHOW TABLES", [], "only one statement"),
        ("SELECT * FROM ? LIMIT ?", ["t"], "this ? has no value: the request has 1 parameter"),
        ("SELECT * FROM '?'", ["t"], "has 1 parameter, but the statement takes 0"),
        ("? TABLES", ["SHOW"], "found the string 'SHOW'"),
        ("SELECT * FROM t LIMIT ?", ["1"], "expected a number"),
        ("SELECT * FROM t LIMIT ?", [2**64], "takes a whole number"),
        ("USE kinds", [], "'namespace'"),
        ("PAUSE 100", [], "only the shell"),
        ("EXIT", [], "only the shell"),
    ],
)
def test_a_bad_statement_says_why(http, hql, parameters, complaint):
    error = http.error(hql, *parameters)
    assert (error["status"], error["code"]) == (400, "invalid_argument")
    assert complaint in error["message"]


def test_no_statement_reaches_a_file(http, tmp_path):
    http.run("CREATE TABLE files (f)")
    (tmp_path / "in").write_text("r\tf\tv\n")
    for hql, name in [
        ("LOAD DATA INFILE ? INTO TABLE files", "in"),
        ("LOAD DATA INFILE HEADER_FILE = ? '-' INTO TABLE files", "in"),
        ("SOURCE ?", "in"),
        ("SELECT * FROM files INTO FILE ?", "out"),
        ("DUMP TABLE files INTO FILE ?", "out"),
        ("SELECT * FROM files a JOIN files b ON WITHIN(a.f, b.f) INTO FILE ?", "out"),
    ]:
        assert "cannot use the server's files" in http.error(hql, str(tmp_path / name))["message"]
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    assert http.run("SELECT COUNT(*) FROM files")[0]["count"] == 0


def test_transactions_span_requests_and_conflict(http):
    http.run("CREATE TABLE bank (f)")
    first, second = http.begin(), http.begin()
    commit_ids = []
    for name in (first, second):
        assert http.run("SELECT * FROM bank WHERE ROW = 'r'", transaction=name) == [
            {**DONE, "cells": 0, "transaction": name}
        ]
        [done] = http.run("INSERT INTO bank VALUES ('r', 'f', ?)", name, transaction=name)
        commit_ids.append(done["commit_id"])
    assert http.run("SELECT * FROM bank")[:-1] == []
    assert http.run("COMMIT", transaction=first) == [DONE]
    error = http.error("COMMIT", transaction=second)
    assert (error["status"], error["code"]) == (409, "conflict")
    assert [line["value"] for line in http.run("SELECT * FROM bank")[:-1]] == [first]
    # Not "expired", which would promise that it wrote nothing.
    assert http.error("COMMIT", transaction=first)["code"] == "not_found"
    for commit_id, committed in zip(commit_ids, [True, False], strict=True):
        reply = http.post(json.dumps({"commit_id": commit_id}), path="/v1/outcome")
        assert reply == (200, [{**DONE, "committed": committed}])


def test_a_transaction_cannot_commit_after_a_syntax_error(http):
    http.run("CREATE TABLE failed (f)")
    name = http.begin()
    http.run("INSERT INTO failed VALUES ('r', 'f', 'v')", transaction=name)
    http.error("INSERT INTO", transaction=name)
    assert "nothing was committed" in http.error("COMMIT", transaction=name)["message"]
    assert http.run("SELECT * FROM failed")[:-1] == []


def test_open_transactions_are_capped(http):
    names = [http.begin() for _ in range(256)]
    assert http.error("BEGIN")["code"] == "overloaded"
    for name in names:
        http.run("ROLLBACK", transaction=name)
    http.run("ROLLBACK", transaction=http.begin())


def test_an_idle_transaction_expires(tmp_path):
    with serving(tmp_path, "--http-transaction-idle", "100ms") as http:
        # Asking about one would end its idleness. But the cap shows when one has gone.
        names = []
        while (reply := http.ask("BEGIN"))[0] == 200 and len(names) < 257:
            names.append(reply[1][0]["transaction"])
        wait_until(lambda: len(names) > 256 or http.ask("BEGIN")[0] == 200)
        error = http.error("COMMIT", transaction=names[0])
        assert (error["status"], error["code"]) == (410, "expired")


# Gives 4 GB, so it stands still unless it is read, and a test ends only if it is cancelled.
ENDLESS = "SELECT * FROM {} WHERE (" + " OR ".join(["ROW > ''"] * 4000) + ")"


def start_endless(http, connection, table, **fields):
    http.run(f"CREATE TABLE {table} (f)")
    http.run(f"INSERT INTO {table} VALUES ('r', 'f', ?)", "v" * 1_000_000)
    connection.request(
        "POST", "/v1/hql", json.dumps({"hql": ENDLESS.format(table), **fields}), JSON
    )
    response = connection.getresponse()
    assert (response.status, json.loads(response.readline())["row"]) == (200, "r")
    return response


def test_hanging_up_cancels_the_statement(http):
    name = http.begin()
    with http.connect() as connection, start_endless(http, connection, "hung", transaction=name):
        assert "still running" in http.error("COMMIT", transaction=name)["message"]
    wait_until(lambda: "had failed" in http.error("COMMIT", transaction=name)["message"])


def test_an_error_after_cells_ends_the_reply_and_breaks_it(http):
    http.run("CREATE TABLE dropped (f)")
    http.run("INSERT INTO dropped VALUES ('r', 'f', ?)", "v" * 1_000_000)
    body = json.dumps({"hql": ENDLESS.format("dropped")})
    head = f"POST /v1/hql HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    with http.dial() as peer:
        peer.sendall(f"{head}\r\n\r\n{body}".encode())
        assert peer.recv(12) == b"HTTP/1.1 200"
        http.run("DROP TABLE dropped")
        rest = b"".join(iter(lambda: peer.recv(1 << 20), b""))
    assert len(rest) < 100_000_000, "the scan ran ahead of its reader"
    assert json.loads(rest.splitlines()[-2])["code"] == "not_found"
    assert not rest.endswith(b"\r\n0\r\n\r\n")


def test_stopping_waits_for_no_client(tmp_path):
    with serving(tmp_path) as http, http.dial() as stalled, http.connect() as reader:
        stalled.sendall(b"POST /v1/hql HTTP/1.1\r\n")
        http.begin()
        with start_endless(http, reader, "t"):
            assert http.server.stop() == 0
