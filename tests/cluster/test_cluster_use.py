"""A healthy cluster: each store, the commands, schema changes and garbage."""

import json
import os
import re
import time

import pytest
from cluster_harness import wait_until
from cluster_load import (
    PREFIXES,
    Load,
    assert_holds,
    create_table,
    entry,
    owners,
    wait_until_even,
    write_rounds,
)
from store_proxy import Proxy


@pytest.mark.parametrize(
    ("files", "logs"),
    [("directory", None), ("minio", None), ("hdfs", None), ("minio", "directory")],
)
def test_hql_and_a_takeover_on_each_store(request, new_cluster, files, logs):
    store = request.getfixturevalue(files)
    log_store = logs and request.getfixturevalue(logs)
    cluster = new_cluster(2, store=store, log_store=log_store)
    first, second = cluster.nodes
    create_table(cluster)
    wait_until_even(cluster, cluster.nodes)
    write_rounds(cluster, range(2), via=[first])
    cluster.output("flush", "t")
    write_rounds(cluster, range(2, 4), via=[second])
    cluster.hql("INSERT INTO t VALUES ('ax', 'f', 'doomed'), ('kx', 'f', 'doomed')")
    assert cluster.hql("SELECT COUNT(*) FROM t WHERE f = 'doomed'") == "2\n"
    cluster.hql("DELETE * FROM t WHERE (ROW = 'ax' OR ROW = 'kx')")
    assert cluster.hql("SELECT f FROM t WHERE ROW < 'h' LIMIT 1 REVERSE") == "g000003\tf\tv3\n"

    status = cluster.status()
    assert status["store"] == first.flags["--store"]
    assert status["log_store"] == first.flags.get("--log-store", first.flags["--store"])
    if logs:
        assert list(log_store.folder.glob("*/log*/**/*"))
        assert not list(log_store.folder.rglob("*.cell"))

    second.kill()
    assert_holds(cluster, 4)
    cluster.output("compact", "t")
    assert {tablet["files"] for tablet in cluster.tablets("t")} == {1}
    assert_holds(cluster, 4)


def test_a_write_is_one_request_to_s3_and_a_read_of_it_is_none(new_cluster, minio):
    requests = []

    def decide(exchange):
        routine = ("staging", "checkpoints", "generations", "progress")
        if not any(name in exchange.path for name in routine):
            requests.append(exchange.command)
        exchange.answer(*exchange.forward(minio.port))

    cluster = new_cluster(0, store=minio, flags={"--lease": "10s"})
    with Proxy(decide) as proxy:
        [node] = cluster.add_nodes(1, store_endpoint=f"127.0.0.1:{proxy.server_port}")
        try:
            cluster.hql("CREATE TABLE t (f)")
            requests.clear()
            cluster.hql("".join(f"INSERT INTO t VALUES ('r{i}', 'f', 'v');" for i in range(20)))
            assert cluster.hql("SELECT COUNT(*) FROM t") == "20\n"
            assert requests == ["PUT"] * 20
        finally:
            node.kill()


def test_nodes_share_a_directory_for_their_disk_caches(new_cluster, minio, tmp_path):
    def folders():
        return sorted(path.name for path in (tmp_path / ".cache/stele/disk-cache").iterdir())

    cluster = new_cluster(0, store=minio)
    first, _ = cluster.add_nodes(2, environment={"HOME": tmp_path})
    create_table(cluster)
    wait_until_even(cluster, cluster.nodes)
    write_rounds(cluster, range(1))
    cluster.output("flush", "t")
    assert [bool(path.stat().st_size) for path in tmp_path.rglob("cache-chunks")] == [True, True]
    assert first.terminate() == 0
    first.start()
    cluster.add_nodes(1, environment={"HOME": tmp_path}, flags={"--disk-cache": 0})
    assert folders() == ["0", "1"]

    (tmp_path / "file").touch()
    [homeless] = cluster.add_nodes(1, environment={"HOME": tmp_path / "file"})
    assert "there is no disk cache" in homeless.log()
    assert_holds(cluster, 1)
    mistaken = cluster.new_node(flags={"--disk-cache-dir": tmp_path / "file"}).start(wait=False)
    assert mistaken.wait() == 2 and "Not a directory" in mistaken.log()


def test_status_shows_the_nodes(new_cluster):
    cluster = new_cluster()
    create_table(cluster)
    write_rounds(cluster, range(1))
    wait_until_even(cluster, cluster.nodes)
    status = cluster.wait_for(
        lambda status: [node["tablets"] for node in status["nodes"]] == [4, 4, 4]
    )
    assert [node["master"] for node in status["nodes"]] == [True, False, False]
    assert {(node["state"], node["trouble"]) for node in status["nodes"]} == {("serving", "")}
    assert (status["tables"], status["tablets"], status["hot_spots"]) == (1, 12, [])
    assert status["catalog"].endswith("/" + cluster.name)

    text = cluster.output("status")
    assert re.match(f"Cluster +{status['id']}\n", text)
    assert "3 nodes, 1 table, 12 tablets" in text
    for node in cluster.nodes:
        assert re.search(rf"^{node.address} +{entry(status, node)['id']} .* serving ", text, re.M)


def test_manual_splits_moves_and_merges_fail_no_request(new_cluster):
    cluster = new_cluster(2)
    first, second = cluster.nodes
    create_table(cluster)
    cluster.output("hold", "t")

    def owner_by_start():
        return {tablet["start"]: tablet["node"] for tablet in cluster.tablets("t")}

    with Load(cluster) as load:
        load.advance()
        cluster.output("split", "t", r"c000001\xff")
        cluster.output("move", "t", "c", first.address)
        cluster.output("move", "t", "c9", entry(cluster.status(), second)["id"])
        placed = owner_by_start()
        assert (placed["c"], placed[r"c000001\xff"]) == (first.address, second.address)
        load.advance()
        cluster.output("merge", "t", r"c000001\xff")
        assert list(owner_by_start()) == ["", *PREFIXES[1:]]
        load.advance()
    assert_holds(cluster, load.rounds)

    for command in [("move", "t", "c", "nobody:1"), ("drain", "nobody:1")]:
        refusal = cluster.run(*command)
        assert refusal.returncode == 2 and "nobody:1" in refusal.stderr


def test_small_tablets_merge_unless_they_are_held(new_cluster):
    cluster = new_cluster(1, flags={"--merge-after": "1s"})
    cluster.hql("CREATE TABLE t (f, n COUNTER)")
    cluster.output("hold", "t")
    cluster.output("split", "t", "g")
    write_rounds(cluster, range(1))
    cluster.hql("CREATE TABLE free (f)")
    cluster.output("split", "free", "g")
    wait_until(lambda: len(owners(cluster, "free")) == 1)
    assert len(owners(cluster)) == 2
    cluster.output("hold", "t", "--undo")
    wait_until(lambda: len(owners(cluster)) == 1)
    assert_holds(cluster, 1)


def test_major_compactions_wait_for_the_off_peak_window(new_cluster):
    def start(hours_from_now):
        ends = (time.gmtime(time.time() + 3600 * (hours_from_now + side)) for side in (-1, 1))
        window = "-".join(time.strftime("%H:%M", end) for end in ends)
        cluster = new_cluster(1, flags={"--major-period": "1s", "--off-peak": window})
        cluster.hql("CREATE TABLE t (f)")
        for row in "ab":
            cluster.hql(f"INSERT INTO t VALUES ('{row}', 'f', 'v')")
            cluster.output("flush", "t")
        return cluster

    later, now = start(6), start(0)
    wait_until(lambda: now.tablets("t")[0]["files"] == 1)
    assert later.tablets("t")[0]["files"] == 2


def test_a_table_splits_as_it_grows_and_spreads(new_cluster):
    cluster = new_cluster(flags={"--flush-size": "64K", "--split-size": "256K"})
    cluster.hql("CREATE TABLE t (f)")
    rows = "".join(f"r{i * 7919 % 4000:04}\tf\t{os.urandom(250).hex()}\n" for i in range(4000))
    cluster.hql("LOAD DATA INFILE '-' INTO TABLE t;\n" + rows)
    wait_until(lambda: len(set(owners(cluster))) == 3)
    assert cluster.hql("SELECT * FROM t").splitlines() == sorted(rows.splitlines())


def test_a_table_is_altered_under_load(new_cluster):
    cluster = new_cluster()
    create_table(cluster)
    with Load(cluster) as load:
        for turn, node in enumerate(cluster.nodes):
            load.advance()
            cluster.hql("ALTER TABLE t ADD (g, ACCESS GROUP cold (g))", via=[node])
            # Every owner knows the family as soon as the statement has returned.
            other = [cluster.nodes[turn - 1]]
            assert cluster.hql("SELECT g FROM t", via=other) == ""
            cells = ", ".join(f"('{p}', 'g', '{v}')" for v in ("old", "new") for p in PREFIXES)
            cluster.hql(f"INSERT INTO t VALUES {cells}", via=other)
            cluster.hql("ALTER TABLE t MODIFY (g MAX_VERSIONS 1)", via=[node])
            cluster.hql("ALTER TABLE t MODIFY (g MAX_VERSIONS 5)", via=other)
            assert cluster.hql("SELECT g FROM t") == "".join(f"{p}\tg\tnew\n" for p in PREFIXES)
            cluster.hql("ALTER TABLE t DROP (g)", via=[node])
            load.advance()
    assert_holds(cluster, load.rounds)


def test_a_table_of_thousands_of_tablets_is_created_and_dropped(new_cluster):
    cluster = new_cluster()
    rows = [f"'r{i:04}'" for i in range(3000)]
    cluster.hql(f"CREATE TABLE t (f) SPLITS ({', '.join(rows[1:])})")
    cluster.hql("INSERT INTO t VALUES " + ", ".join(f"({row}, 'f', 'v')" for row in rows))
    assert cluster.hql("SELECT COUNT(*) FROM t") == "3000\n"
    wait_until_even(cluster, cluster.nodes)
    assert json.loads(cluster.output("check", "--json"))["tablets"] == 3000

    cluster.hql("DROP TABLE t")
    cluster.wait_for(
        lambda status: (
            status["tablets"] == 0
            and all(node["tablets"] + node["unflushed_bytes"] == 0 for node in status["nodes"])
        )
    )
    assert cluster.hql("CREATE TABLE t (f); SELECT * FROM t") == ""
    assert json.loads(cluster.output("check", "--json"))["tablets"] == 1


def test_garbage_is_collected(new_cluster, directory):
    cluster = new_cluster(2, flags={"--collect-period": "200ms"})

    def stored(suffix):
        walk = os.walk(directory.folder)
        return [f"{top}/{name}" for top, _, names in walk for name in names if suffix in name]

    def stored_bytes_are_under(limit):
        try:
            return sum(os.path.getsize(path) for path in stored("")) < limit
        except FileNotFoundError:
            return False

    create_table(cluster)
    for number in range(2):
        write_rounds(cluster, [number])
        cluster.output("flush", "t")
    flushed = len(stored(".cell"))
    cluster.output("compact", "t")
    live = json.loads(cluster.output("check", "--json"))["files"]
    assert live < flushed
    wait_until(lambda: len(stored(".cell")) == live, lambda: stored(""))

    # These are only in logs, of which one loses its writer.
    cluster.hql("CREATE TABLE big (f) SPLITS ('m')")
    wait_until_even(cluster, cluster.nodes, "big")
    value = os.urandom(200_000).hex()
    cluster.hql(f"INSERT INTO big VALUES ('a', 'f', '{value}'), ('z', 'f', '{value}')")
    assert not stored_bytes_are_under(400_000)
    cluster.nodes[1].kill()
    cluster.hql("DROP TABLE big PURGE")
    wait_until(lambda: stored_bytes_are_under(100_000), lambda: stored(""))
    assert_holds(cluster, 2)
