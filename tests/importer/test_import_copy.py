"""Copying: what arrives, whatever happens on the way."""

import itertools
import re
import subprocess
import threading
import time

import pytest
from cluster_harness import Cluster, DirectoryStore, Etcd
from hbase_servers import FULL, STELE, Gateway
from import_harness import Proxy, Target, run, url
from store_servers import TIMEOUT_SECONDS


def now():
    return time.time_ns() // 10**6


def test_every_version_and_region_arrives(tangle, real_gateway, target):
    copy = target.copy(url(real_gateway, tangle.name))
    assert target.cells(tangle.path) == tangle.cells
    assert copy["created"] and copy["cells"] == len(tangle.cells)
    assert copy["rows"] == len({cell[0] for cell in tangle.cells})
    assert target.splits(tangle.path) == ["\\x00\\xff", "m", "\\xf0"]
    schema = target.hql(f"SHOW CREATE TABLE '{tangle.path}'").decode()
    assert re.findall(r"MAX_VERSIONS (\d+)", schema) == ["3", "1", "300"]
    assert target.verify(url(real_gateway, tangle.name))["cells"] == len(tangle.cells)


def test_several_tables_through_servers(tangle, plain, real_gateway, stele, tmp_path):
    target = Target("--connect", stele.native_address)
    urls = [url(real_gateway, name) for name in (tangle.name[:-1] + "*", plain.name, tangle.name)]
    result = run("import", *urls, *target.where)
    assert result.returncode == 0, result.stderr
    assert b"TTLs of single cells" in result.stderr
    assert re.search(rb"--since \d{4}-\d\d-\d\dT[\d:.]+Z\n", result.stdout)
    assert target.cells(tangle.path) == tangle.cells
    assert target.cells(plain.name) == plain.cells

    # Stele's own Thrift port serves as a source too, but not for the very same table.
    itself = f"hbase://{stele.thrift_host}:{stele.thrift_port}/{tangle.name}"
    assert "is the target" in target.error(itself, "--framed")
    onward = Target("--data", tmp_path / "onward")
    onward.load(f"hbase://{stele.thrift_host}:{stele.thrift_port}/*", "--framed")
    assert onward.cells(tangle.path) == tangle.cells
    assert onward.cells(plain.name) == plain.cells


def test_framed_compact_gateway(aged, source, real_hbase, target, tmp_path):
    with Gateway(tmp_path / "gateway", real_hbase.address, "framed", "compact") as gateway:
        address = url(gateway, aged)
        assert "give --framed and --compact" in target.error(address)
        target.copy(address, "--framed", "--compact", "--table", "other:name")
    assert target.cells("other/name") == source.cells(aged)


def test_big_cells_after_small_ones(source, real_gateway, target):
    name = source.create("f,VERSIONS=5")
    size = 10_000_000 if FULL else 2_200_000
    cells = [(b"a%03d" % i, "f", b"", 1, b"small") for i in range(200)]
    cells += [(b"b", "f", b"", t, b"%d" % t * size) for t in range(1, 5)]
    source.put(name, cells)
    target.copy(url(real_gateway, name))
    assert target.cells(name) == cells


def test_cut_connections(tangle, real_gateway, target):
    passed, cuts = 0, 0

    def cut_now_and_then(data):
        nonlocal passed, cuts
        passed += len(data)
        if passed < 250_000:
            return data
        passed, cuts = 0, cuts + 1
        return None

    with Proxy(real_gateway, on_reply=cut_now_and_then) as proxy:
        copy = target.copy(url(proxy, tangle.name), "--threads", 1)
    assert cuts >= 3
    assert target.cells(tangle.path) == tangle.cells and copy["cells"] == len(tangle.cells)


def test_expired_scanners(tangle, real_gateway, target):
    calls = itertools.count()

    def forget_some(data):
        # The scanner's id follows the call's sequence number and a field header.
        if (at := data.find(b"scannerGetList")) < 0 or next(calls) % 7 != 3:
            return data
        return data[: at + 21] + b"\x7f\xff\xff\xff" + data[at + 25 :]

    with Proxy(real_gateway, on_request=forget_some) as proxy:
        copy = target.copy(url(proxy, tangle.name), "--threads", 1)
    assert next(calls) > 14
    assert target.cells(tangle.path) == tangle.cells and copy["cells"] == len(tangle.cells)


def kill_midway(gateway, table, target):
    """Kills an import of `plain` in its second region."""
    reached, killed = threading.Event(), threading.Event()

    def slow_then_stop(data):
        if b"scannerOpenWithScan" in data:
            time.sleep(0.06)  # Checkpoints go by the clock.
            if re.search(rb"\0\0\0\x050[78]\d{3}\x0b\0\x02", data):
                reached.set()
                killed.wait(TIMEOUT_SECONDS)
        return data

    with Proxy(gateway, on_request=slow_then_stop) as proxy:
        command = [STELE, "import", url(proxy, table), "--threads", "1", *target.where]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            stopped = reached.wait(TIMEOUT_SECONDS)
            process.kill()
        killed.set()
    assert stopped


def test_a_killed_import_goes_on(plain, real_gateway, target):
    address = url(real_gateway, plain.name)
    kill_midway(real_gateway, plain.name, target)
    assert "first run it without --since" in target.error(address, "--since", now())

    resumed_at = now()
    report = target.load(address)
    copy = report["tables"][0]["copy"]
    assert copy["resumed"] and 4000 < copy["rows"] < 8000
    assert target.cells(plain.name) == plain.cells
    # The time to catch up from is that of the first attempt.
    assert report["next_since"] < iso_time(resumed_at - 300_000)

    again = target.copy(address)
    assert not again["resumed"] and again["rows"] == len(plain.cells)


def iso_time(millis):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(millis // 1000)) + f".{millis % 1000:03}Z"


def test_a_checkpoint_does_not_outlive_its_rows(plain, real_gateway, target):
    kill_midway(real_gateway, plain.name, target)
    changes = ("ADD (g)", "DROP (f)", "ADD (f MAX_VERSIONS 1)")
    target.hql(";".join(f"ALTER TABLE {plain.name} {change}" for change in changes))
    report = target.load(url(real_gateway, plain.name))
    assert "starts over" in report["warnings"][0]
    assert target.cells(plain.name) == plain.cells


def test_a_checkpoint_does_not_outlive_any_family(plain, source, real_gateway, target):
    name = source.create("a,VERSIONS=1", "f,VERSIONS=1", splits=(b"04000", b"08000"))
    cells = sorted([(b"00000", "a", b"", 1, b"early"), *plain.cells])
    source.put(name, cells)
    kill_midway(real_gateway, name, target)
    target.hql(f"ALTER TABLE {name} DROP (a); ALTER TABLE {name} ADD (a MAX_VERSIONS 1)")
    assert not target.copy(url(real_gateway, name))["resumed"]
    assert target.cells(name) == cells


def test_gateways_with_no_cluster_id_are_not_taken_for_one(plain, real_gateway, target):
    def too_old(data):
        return data.replace(b"getClusterId", b"getClusterXx")

    with Proxy(real_gateway, too_old) as first, Proxy(real_gateway, too_old) as second:
        assert "would both go to" in target.error(url(first, plain.name), url(second, plain.name))


def test_since_copies_what_changed_and_spares_later_writes(source, real_gateway, target, tmp_path):
    name = source.create("f,VERSIONS=3", "g,VERSIONS=1")
    address = url(real_gateway, name)
    old = [(b"%d" % i, f, q, 5, b"old") for i in range(10) for f in "fg" for q in (b"a", b"b")]
    source.put(name, old)
    since = target.load(address)["next_since"]

    t = now()
    changes = [(b"2", "f", b"a", t, b"1"), (b"2", "f", b"a", t + 1, b"2"), (b"x", "g", b"", t, b"")]
    source.put(name, [*changes, (b"7", "g", b"a", t, b"source")])
    later = (b"7", "g", b"a", t + 9, b"target")
    target.put(name, [later], tmp_path / "cells")
    copy = target.copy(address, "--since", since)
    assert (copy["rows"], copy["cells"]) == (3, 4)
    old.remove((b"7", "g", b"a", 5, b"old"))
    assert target.cells(name) == sorted([*old, *changes, later])

    for spelling in (t + 1, iso_time(t + 1), iso_time(t + 1 + 3_600_000)[:-1] + "+01:00"):
        assert target.copy(address, "--since", spelling)["cells"] == 1


@pytest.fixture(scope="module")
def aged(source):
    """Shows one cell that is past its TTL, and hides another."""
    name = source.create("f,VERSIONS=3,MIN_VERSIONS=1,TTL=86400")
    source.put(name, [(b"r", "f", b"", t, b"v") for t in (1, 2)] + [(b"s", "f", b"", now(), b"")])
    assert len(source.cells(name)) == 2
    return name


def test_a_ttl_drops_nothing_that_the_source_shows(aged, source, real_gateway, target):
    report = target.load(url(real_gateway, aged))
    assert any("MIN_VERSIONS" in warning for warning in report["warnings"])
    assert target.cells(aged) == source.cells(aged)


def test_min_versions_that_are_given(aged, source, real_gateway, target, tmp_path):
    address = url(real_gateway, aged)
    assert "would discard" in target.error(address, "--min-versions", 0, "--table", "wrong")
    target.copy(address, "--min-versions", "f=1")
    target.put(aged, [(b"r", "f", b"", 1, b"expired")], tmp_path / "cells")
    assert target.cells(aged) == source.cells(aged)


def test_an_expired_version_that_only_named_reads_show_is_left(source, real_gateway, target):
    name = source.create("f,VERSIONS=30,MIN_VERSIONS=1,TTL=86400")
    t = now()
    live = [(b"alone", "f", b"q", t, b""), (b"deep", "f", b"p", t, b"")]
    live += [(b"deep", "f", b"q", t - i, b"") for i in range(20)]
    source.put(name, live + [(row, "f", b"q", 1, b"expired") for row in (b"alone", b"deep")])
    arguments = (url(real_gateway, name), "--min-versions", 1)
    target.copy(*arguments)
    assert target.cells(name) == source.cells(name) == sorted(live)
    assert target.verify(*arguments)["cells"] == len(live)


def test_into_a_cluster(plain, real_gateway, tmp_path, tmp_path_factory):
    with (
        Etcd(tmp_path_factory.mktemp("etcd")) as etcd,
        DirectoryStore(tmp_path / "store") as store,
        Cluster(tmp_path, etcd, store, None, {}) as cluster,
    ):
        cluster.add_nodes(2)
        first, second = (Target("--connect", node.address) for node in cluster.awake())
        kill_midway(real_gateway, plain.name, first)
        assert second.copy(url(real_gateway, plain.name))["resumed"]
        assert first.cells(plain.name) == plain.cells
