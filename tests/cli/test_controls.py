"""Limits, pauses, running requests and damaged files, on a directory and through a server."""

import json
import re
import socket
from contextlib import ExitStack
from urllib.request import urlopen

import pytest
from cli_programs import error, output, run
from cli_wire import OVERLOADED, CallError, Client

FILL = """
CREATE TABLE t (f, g);
INSERT INTO t VALUES ('a', 'f', 'apple'), ('n', 'f', 'nut');
COMPACT TABLE t
"""


@pytest.fixture(params=["embedded", "served"])
def target(request, data, serve):
    output("shell", "--data", data, "-e", FILL)
    return ["--data", data] if request.param == "embedded" else ["--connect", serve().address]


def limits(*target):
    listed = json.loads(output("limits", *target, "--json"))
    return {limit["name"]: (limit["value"], limit["source"]) for limit in listed}


def hql(target, script):
    return output("shell", *target, "-e", script)


def test_a_stored_limit_overrides_its_flag_until_it_is_reset(serve):
    first = serve("--flush-size", "32M")
    at = ["--connect", first.address]
    assert limits(*at)["flush-size"] == ("32M", "flag")
    assert limits(*at)["split-size"] == ("1G", "default")
    output("set", "flush-size", "1024kb", *at)
    first.hql("SET LIMIT slow_request = '2000ms'; SET LIMIT 'off-peak' = '22:30-05:00'")
    first.kill()

    second = serve("--flush-size", "16M")
    at = ["--connect", second.address]
    assert re.search(r"(?m)^flush-size +1M +stored +16M$", output("limits", *at))
    assert {"slow-request\t2s\tstored", "off-peak\t22:30-05:00\tstored"} < set(
        second.hql("SHOW LIMITS").splitlines()
    )
    output("reset", "flush-size", *at)
    second.hql("RESET LIMIT slow_request")
    assert limits(*at)["flush-size"] == ("16M", "flag")
    assert limits(*at)["slow-request"] == ("100ms", "default")


def test_every_limit_is_a_flag_of_serve(target):
    names = error("set", "memory", "1G", *target).split("those are ")[1].strip().split(", ")
    assert len(names) == 14
    assert set(names) <= set(re.findall(r"(?m)^ +--([a-z-]+)", output("serve", "--help")))


def test_a_bad_limit_is_refused_and_changes_nothing(target):
    before = limits(*target)
    for name, value, complaint in [
        ("flush-size", "64", "flush-size: '64' is not from 64K to 1T"),
        ("flush-size", "1.5G", "not a size"),
        ("split-size", "99999999999999999999T", "not from 1M"),
        ("cache-size", "", "not a size"),
        ("slow-request", "5", "not a duration"),
        ("max-scans", "1K", "not a whole number"),
        ("off-peak", "25:00-01:00", "two times of day"),
        ("log-level", "loud", "debug, info, warning, error"),
    ]:
        assert complaint in error("set", name, value, *target)
    assert limits(*target) == before


def test_the_log_level_the_slow_threshold_and_connections_change_at_once(serve):
    server = serve()
    banner = "".join(server.process.stdout.readline() for _ in range(7))
    url = re.search(r"http://\S+", banner)[0]

    def state():
        with urlopen(f"{url}/console/state") as reply:
            return json.load(reply)

    assert state()["slow_after"] == 0.1
    server.hql("SET LIMIT log_level = 'debug'; SET LIMIT slow_request = '3s'")
    assert state()["slow_after"] == 3
    server.hql("SET LIMIT max_connections = '16'")
    with ExitStack() as clients:
        with pytest.raises((CallError, ConnectionError, socket.timeout)) as refusal:
            for _ in range(17):
                clients.enter_context(Client(server).stream)
        assert getattr(refusal.value, "code", OVERLOADED) == OVERLOADED
    assert server.stop() == 0
    assert "HTTP 200 to GET '/console/state'" in server.log()


def test_a_pause_can_span_lines(target):
    assert hql(target, "PAUSE COMPACTION\n  OF t; SHOW PAUSES") == "compaction of /t\n"


def test_pauses_show_until_they_end(target):
    output("pause", "compaction", "t", *target)
    hql(target, "PAUSE BALANCING; RENAME TABLE t TO u;")
    assert output("status", *target).endswith("Paused: compaction of /u\nPaused: balancing\n")
    assert hql(target, "RESUME BALANCING; SHOW PAUSES") == "compaction of /u\n"
    pauses = json.loads(output("status", *target, "--json"))["pauses"]
    assert pauses == [{"upkeep": "compaction", "table": "/u"}]
    assert hql(target, "RESUME COMPACTION OF u; PAUSE COMPACTION; SHOW PAUSES") == "compaction\n"
    assert "paused everywhere" in error("resume", "compaction", "u", *target)
    assert "hold it" in error("pause", "splitting", "u", *target)
    assert "/nope" in error("pause", "compaction", "nope", *target)
    assert "not compaction" in error("pause", "flushing", *target)


def test_nothing_to_cancel(target):
    assert json.loads(output("requests", *target, "--json")) == {"requests": [], "unheard": []}
    assert hql(target, "SHOW REQUESTS; CHECK DATABASE") == ""
    assert "not running" in error("cancel", "0123456789abcdef", *target)
    assert "16 hexadecimal" in error("cancel", "7", *target)


def test_a_damaged_file_is_set_aside(target, data):
    (path,) = data.rglob("*.cell")
    name = str(path.relative_to(data))
    assert "is sound" in error("set-aside", path, *target)
    damaged = b"?" + path.read_bytes()[1:]
    path.write_bytes(damaged)
    checked = run("shell", *target, "-e", "CHECK DATABASE")
    assert checked.stdout.startswith(f"problem\t{name}") and "1 problem" in checked.stderr

    dry = json.loads(output("set-aside", name, "--dry-run", "--json", *target))
    (part,) = dry["affected"]
    assert (part["table"], part["start"], part["end"]) == ("/t", "a", r"n\x00")
    assert (part["families"], dry["set_aside"]) == (["f"], False)
    assert hql(target, f"SET ASIDE '{name}' DRY_RUN").count("\n") == 3
    assert run("check", *target).returncode == 1

    assert "rows from 'a' through 'n', in f" in output("set-aside", path, *target)
    assert hql(target, "INSERT INTO t VALUES ('b', 'g', '1'); SELECT * FROM t") == "b\tg\t1\n"
    assert f"until they are released: '{name}'" in output("check", *target)
    assert "through 'n'" in output("set-aside", "--list", *target)
    assert hql(target, "COMPACT TABLE t; SHOW ASIDE").startswith(name)
    assert path.read_bytes() == damaged
    output("set-aside", "--release", name, *target)
    hql(target, "COMPACT TABLE t")
    assert not path.exists()


def test_a_snapshot_goes_on_referring_to_the_file(target, data):
    (path,) = data.rglob("*.cell")
    hql(target, "CREATE SNAPSHOT s OF TABLE t; COMPACT TABLE t")
    assert output("check", *target).startswith("No problems in 1 table, 1 tablet, 2 files")
    path.unlink()
    checked = run("check", *target)
    assert (checked.returncode, checked.stdout[:12]) == (1, "snapshot /s:")

    hql(target, "CLONE SNAPSHOT s TO u")
    report = json.loads(output("set-aside", path, "--json", *target))
    users = [(part["table"], part["snapshot"]) for part in report["affected"]]
    assert users == [("/u", ""), ("/t", "/s")]
    assert hql(target, "SELECT COUNT(*) FROM u; SELECT COUNT(*) FROM t") == "0\n2\n"
    assert "Note: snapshot /s:" in output("check", *target)


def test_a_file_that_keeps_the_database_from_opening(data, serve):
    server = serve()
    server.hql(FILL + "; INSERT INTO t VALUES ('z', 'f', 'logged')")
    server.kill()
    (path,) = (path for path in data.rglob("*.cell") if b"apple" in path.read_bytes())
    path.unlink()
    path.symlink_to(path.name)  # Opening it is an error, as on a failing disk.
    assert path.name in error("tablets", "t", "--data", data)
    assert "only by force" in error("set-aside", path, "--data", data)
    assert "any row, in f, g" in output("set-aside", path, "--force", "--data", data)
    assert run("shell", "--data", data, "-e", "SELECT * FROM t").stdout == "z\tf\tlogged\n"
