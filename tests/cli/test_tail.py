"""`stele tail`, on a directory and on a server."""

import json
import re
import signal
import subprocess

import pytest
from cli_programs import STELE, TIMEOUT_SECONDS, error, output, wait_until

CREATE = "CREATE TABLE t (f, n COUNTER) SPLITS ('m') TIMESTAMP_UNIT raw CHANGE_STREAM 1 DAY"
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z"


@pytest.fixture(params=["embedded", "served"])
def target(request, data, serve):
    target = ["--data", data] if request.param == "embedded" else ["--connect", serve().address]
    output("shell", *target, "-e", CREATE)
    return target


def put(target, *rows):
    values = ", ".join(f"(1, '{row}', 'f', 'v')" for row in rows)
    output("shell", *target, "-e", f"INSERT INTO t VALUES {values}")


def tail(target, *flags):
    start = [] if {"--since", "--after"} & set(flags) else ["--since", "oldest"]
    return output("tail", "t", *target, *start, "--until", "now", *flags)


def rows(text):
    return sorted(line.split("\t")[2] for line in text.splitlines())


def test_prints_each_kind_of_change_as_text_that_stays_text(target):
    script = r"""
        INSERT INTO t VALUES (5, e'a\x1b[2J', e'f:q\t', e'one\ntwo\xff\\');
        INSERT INTO t VALUES (6, 'b', 'n', '+7');
        DELETE f:q FROM t WHERE ROW = 'b' VERSION 3;
        DELETE * FROM t WHERE 'c' <= ROW < 'd' ALL_VERSIONS;
    """
    output("shell", *target, "-e", script)
    assert re.sub(TIME, "T", tail(target)).splitlines() == [
        "\t".join(["T", "put", r"a\x1b[2J", r"f:q\x09", "5", r"one\x0atwo\xff\x5c"]),
        "T\tadd\tb\tn\t6\t7",
        "T\tdelete_column\tb\tf:q\t3..3",
        "T\tdelete_rows\t'c'\t'd'",
    ]
    lines = [json.loads(line) for line in tail(target, "--json").splitlines()]
    changes = [line for line in lines if line["type"] != "position"]
    assert changes[1]["row"] == "b" and re.fullmatch(TIME, changes[1]["time"])
    assert changes[1]["cells"] == [
        {"op": "add", "family": "n", "qualifier": "", "timestamp": 6, "value": "7"}
    ]
    assert (changes[3]["type"], changes[3]["start"], changes[3]["end"]) == ("delete_rows", "c", "d")


def test_goes_on_from_a_file_a_token_or_a_time(target, tmp_path):
    position = tmp_path / "position"
    put(target, "a", "z")
    assert rows(tail(target, "--position-file", position)) == ["a", "z"]
    token = json.loads(tail(target, "--json").splitlines()[-1])["token"]
    put(target, "b", "y")
    output("merge", "t", "m", *target)
    # As an editor on Windows would save it.
    position.write_bytes(b"\xef\xbb\xbf" + position.read_bytes().strip() + b"\r\n")
    latest = tail(target, "--position-file", position)
    assert rows(latest) == rows(tail(target, "--after", token)) == ["b", "y"]
    assert tail(target, "--position-file", position) == ""
    assert rows(tail(target, "--since", min(re.findall(TIME, latest)))) == ["b", "y"]
    assert rows(tail(target, "--since", "1h", "--start", "b", "--end", "z")) == ["b", "y"]
    assert tail(target, "--since", "now") == ""


def test_follows_a_server_through_a_crash_until_it_is_stopped(serve, tmp_path):
    server = serve()
    server.hql(CREATE)
    target = ["--connect", server.address]
    position, printed = tmp_path / "position", tmp_path / "printed"
    with printed.open("w") as out:
        command = [STELE, "tail", "t", *target, "--position-file", position]
        follower = subprocess.Popen(command, stdout=out)
    try:
        wait_until(position.exists)
        put(target, "a")
        wait_until(lambda: rows(printed.read_text()) == ["a"])
        server.kill()
        serve("--port", str(server.port))
        put(target, "z")
        wait_until(lambda: rows(printed.read_text()) == ["a", "z"])
        follower.send_signal(signal.SIGTERM)
        assert follower.wait(TIMEOUT_SECONDS) == 0
    finally:
        follower.kill()
    put(target, "b")
    assert rows(tail(target, "--position-file", position)) == ["b"]


def test_names_the_cause_of_a_refusal(data, tmp_path):
    target = ["--data", data]
    output("shell", *target, "-e", CREATE)
    position = tmp_path / "position"
    tail(target, "--position-file", position)
    for text in ("yesterday", "2030-01-31", "9999-01-31T00:00:00Z"):
        assert "a time like" in error("tail", "t", *target, "--since", text)
    assert "not a token" in error("tail", "t", *target, "--after", "AAAA")
    assert "empty" in error("tail", "t", *target, "--after", "")
    output("shell", *target, "-e", "ALTER TABLE t CHANGE_STREAM OFF")
    assert "has no change stream" in error("tail", "t", *target)
    output("shell", *target, "-e", "ALTER TABLE t CHANGE_STREAM 60")
    assert "another change stream" in error("tail", "t", *target, "--position-file", position)
    position.write_text("")
    assert "holds no position" in error("tail", "t", *target, "--position-file", position)


def test_a_position_file_serves_only_the_rows_that_it_was_made_for(data, tmp_path):
    target = ["--data", data]
    output("shell", *target, "-e", CREATE)
    whole, part, later = (["--position-file", tmp_path / name] for name in "abc")
    tail(target, *whole)
    tail(target, *part, "--prefix", "a")
    later += ["--after", part[1].read_text().strip()]
    tail(target, *later)
    put(target, "a", "z")
    assert "rows from '' to the end" in error("tail", "t", *target, *whole, "--prefix", "a")
    assert "rows from 'a' to 'b'" in error("tail", "t", *target, *part)
    assert rows(tail(target, *whole)) == ["a", "z"]
    assert rows(tail(target, *part, "--prefix", "a")) == rows(tail(target, *later)) == ["a"]


def test_a_restore_begins_another_stream(target, tmp_path):
    position = tmp_path / "position"
    put(target, "a")
    output("shell", *target, "-e", "CREATE SNAPSHOT s OF TABLE t")
    tail(target, "--position-file", position)
    output("shell", *target, "-e", "RESTORE SNAPSHOT s")
    put(target, "b")
    assert "was restored" in error("tail", "t", *target, "--position-file", position)
    assert rows(tail(target)) == ["b"]


def test_a_file_that_is_set_aside_is_no_silent_gap(target, data):
    token = json.loads(tail(target, "--json").splitlines()[-1])["token"]
    put(target, "a")
    output("flush", "t", *target)
    # In the order in which a flush writes them, after any of receipts.
    *_, cells, changes = sorted(path.relative_to(data) for path in data.glob("tables/*/*.cell"))
    output("set-aside", cells, "--force", *target)
    assert [line.split("\t")[1] for line in tail(target).splitlines()] == ["put", "loss"]
    output("set-aside", changes, "--force", *target)
    assert "set aside" in error("tail", "t", *target, "--after", token)
    assert [line.split("\t")[1:] for line in tail(target).splitlines()] == [["loss", "-", "'m'"]]
