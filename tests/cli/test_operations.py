"""The commands that change tablets, `stele status`, and the flags of a cluster, without one."""

import json
import socket

import pytest
from cli_programs import error, output

FILL = "CREATE TABLE t (f); INSERT INTO t VALUES ('a', 'f', '1'), ('z', 'f', '2')"


@pytest.fixture(params=["embedded", "served"])
def target(request, data, serve):
    target = ["--data", data] if request.param == "embedded" else ["--connect", serve().address]
    output("shell", *target, "-e", FILL)
    return target


def tablets(target, field):
    return [tablet[field] for tablet in json.loads(output("tablets", "t", *target, "--json"))]


def test_split_and_merge(target):
    assert output("split", "t", r"m\xFF\x5c", *target) == ""
    output("split", "t", "g", *target)
    assert tablets(target, "start") == ["", "g", r"m\xff\x5c"]
    output("merge", "t", tablets(target, "start")[2], *target)
    assert tablets(target, "start") == ["", "g"]
    assert output("shell", *target, "-e", "SELECT * FROM t") == "a\tf\t1\nz\tf\t2\n"


def test_flush_and_compact(target):
    output("flush", "t", *target)
    output("shell", *target, "-e", "INSERT INTO t VALUES ('b', 'f', '3')")
    output("flush", "t", *target)
    assert tablets(target, "files") == [2]
    output("compact", "t", *target)
    assert tablets(target, "files") == [1]


def test_hold_shows_in_the_schema(target):
    def held():
        return "FIXED_TABLETS" in output("shell", *target, "-e", "SHOW CREATE TABLE t")

    for _ in range(2):
        output("hold", "t", *target)
        assert held()
    output("hold", "t", "--undo", *target)
    assert not held()


def test_the_status_of_a_cluster_of_one(target):
    status = json.loads(output("status", "--json", *target))
    [node] = status["nodes"]
    assert (node["address"], node["state"], node["master"]) == ("local", "serving", True)
    assert (status["tables"], status["tablets"], status["unserved_tablets"]) == (1, 1, 0)
    assert "1 node, 1 table, 1 tablet," in output("status", *target)


def test_refusals(target):
    assert "cluster" in error("move", "t", "a", "local", *target)
    assert "cluster" in error("drain", "local", *target)
    assert r"\xNN" in error("split", "t", r"a\x1", *target)
    assert "row is required" in error("split", "t", *target)
    for command in ["flush", "compact", "hold"]:
        assert "/nope" in error(command, "nope", *target)


@pytest.mark.parametrize("command", ["status", "flush t", "split t m"])
def test_they_create_no_database(data, command):
    assert "holds no database" in error(*command.split(), "--data", data)
    assert not data.exists()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("", "--etcd requires --store"),
        ("--store /dir", "not a store's URL"),
        ("--store STORE --log-store nope://x", "not a store's URL"),
        ("--store STORE --data DIR", "--data"),
        ("--store STORE --port off", "--port cannot be off"),
        ("--store STORE --host 0.0.0.0", "give one with --advertise"),
        ("--store STORE --host ::", "give one with --advertise"),
        ("--store STORE --advertise 0.0.0.0:7400", "not one address that others can reach"),
        ("--store STORE --advertise [::]", "not one address that others can reach"),
        ("--store STORE --advertise 127.0.0.1:1,127.0.0.1:2", "not one address"),
        ("--store STORE --lease 2", "not a duration"),
        ("--store STORE --lease 1.5s", "not a duration"),
        ("--store STORE --lease 10ms", "not from 200ms to 5m"),
        ("--store STORE --merge-after 99999999999999999999d", "not from 0 to 3650d"),
        ("--store STORE --off-peak 22:00-24:00", "not two times of day"),
        ("--store STORE --busy-rate 0", "--busy-rate"),
        ("--store STORE --disk-cache -1", "--disk-cache"),
        ("--store STORE --memory 1M", "minimum of 16 MiB"),
    ],
)
def test_a_bad_flag_of_a_cluster_creates_nothing(data, flags, complaint):
    words = flags.replace("STORE", f"file://{data}").replace("DIR", str(data)).split()
    port = [] if "--port" in flags else ["--port", "0"]
    with socket.socket() as no_etcd:
        no_etcd.bind(("127.0.0.1", 0))
        etcd = f"127.0.0.1:{no_etcd.getsockname()[1]}/stele"
        assert complaint in error("serve", "--etcd", etcd, *port, *words)
    assert not data.exists()


def test_a_flag_of_a_cluster_needs_etcd(data):
    assert "--lease requires --etcd" in error("serve", "--data", data, "--lease", "2s")


def test_systemd_is_told_when_it_is_ready(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(60)
        serve()
        assert systemd.recv(100) == b"READY=1"
