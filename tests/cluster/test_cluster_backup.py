"""Backups of a cluster, and the loss of its etcd."""

import json
import os
import shutil
import subprocess

import pytest
from cluster_harness import STELE, TIMEOUT_SECONDS, Etcd, MinioStore, wait_until
from cluster_load import PREFIXES, Load, assert_holds, create_table, wait_until_even, write_rounds
from store_proxy import Proxy

EAGER = {"--collect-period": "200ms", "--flush-size": "4K", "--lease": "1s"}


def stele(store, *arguments, endpoint=None):
    """With the store's credentials, and none of the user's."""
    variables = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
    result = subprocess.run(
        [STELE, *map(str, arguments), "--json"],
        env={**variables, **store.environment(endpoint), "AWS_EC2_METADATA_DISABLED": "true"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_holds_at_least(cluster, rounds):
    """That each tablet has the first rounds, and perhaps later ones, each whole and just once."""
    lines = cluster.hql("SELECT f, n FROM t").splitlines()
    for p in PREFIXES:
        counter, *rows = [line for line in lines if line.startswith(p)]
        assert counter == f"{p}\tn\t{len(rows)}" and len(rows) >= rounds
        assert rows == [f"{p}{i:06}\tf\tv{i}" for i in range(len(rows))]
    assert cluster.output("check").splitlines()[-1].startswith("No problems")


def test_a_backup_under_load_outlives_the_store_and_etcd(tmp_path, new_cluster, minio):
    place = minio.url("backups")
    with Etcd(tmp_path / "lost/etcd") as etcd, MinioStore(tmp_path / "lost/minio") as store:
        cluster = new_cluster(2, etcd=etcd, store=store, flags=EAGER)
        create_table(cluster)
        with Load(cluster, pause=0) as load:
            load.advance(10)
            stele(minio, "backup", "--connect", cluster.addresses(), "--to", place)
            cluster.output("compact", "t")
            load.advance(10)
            acknowledged = load.rounds
            stele(minio, "backup", "--connect", cluster.addresses(), "--to", place)
            load.advance()
        for node in cluster.nodes:
            node.kill()
    shutil.rmtree(tmp_path / "lost")

    assert len(stele(minio, "backups", "prune", place, "--keep", 1)["backups"]) == 1
    restored = new_cluster(2, store=minio, flags=EAGER)
    stele(minio, "restore", "--from", place, "--connect", restored.addresses())
    assert_holds_at_least(restored, acknowledged)


def test_the_collector_keeps_what_a_slow_backup_has_yet_to_copy(tmp_path, new_cluster, minio):
    cluster = new_cluster(1, flags=EAGER)
    create_table(cluster)
    write_rounds(cluster, range(2))
    cluster.output("flush", "t")
    write_rounds(cluster, [2])
    stored = cluster.store.folder / cluster.name / "tables"
    needed = set()

    def decide(exchange):
        if exchange.command == "PUT" and "/files/" in exchange.path and not needed:
            needed.update(stored.glob("*/*.cell"))
            write_rounds(cluster, [3])
            cluster.output("compact", "t")
            # A pass of the collector begins after that, and ends.
            garbage = stored / "garbage.cell"
            for _ in range(2):
                garbage.touch()
                wait_until(lambda: not garbage.exists())
        exchange.answer(*exchange.forward(minio.port))

    place = minio.url(cluster.name)
    with Proxy(decide) as proxy:
        backup = ("backup", "--connect", cluster.addresses(), "--to", place, "--threads", 1)
        stele(minio, *backup, endpoint=f"127.0.0.1:{proxy.server_port}")
    wait_until(lambda: needed and not any(file.exists() for file in needed))
    restored = new_cluster(1)
    stele(minio, "restore", "--from", place, "--connect", restored.addresses())
    assert_holds(restored, 3)


@pytest.mark.parametrize(
    "kind", ["minio", *(["hdfs"] if os.environ.get("STELE_TEST_FULL") else [])]
)
def test_an_embedded_database_becomes_a_cluster(request, tmp_path, new_cluster, kind):
    store = request.getfixturevalue(kind)
    data, place = tmp_path / "data", store.url("of-" + tmp_path.name)
    script = (
        "CREATE TABLE t (f) SPLITS ('m'); INSERT INTO t VALUES ('a', 'f', '1'), ('z', 'f', '2')"
    )
    subprocess.run([STELE, "shell", "--data", data, "-e", script], check=True)
    assert stele(store, "backup", "--data", data, "--to", place)["copied_files"] == 2
    assert stele(store, "backup", "--data", data, "--to", place)["copied_files"] == 0
    assert stele(store, "backups", "prune", place, "--keep", 1)["files"] == 0
    assert [verdict["sound"] for verdict in stele(store, "backups", "verify", place)] == [True]

    cluster = new_cluster(2, store=store)
    stele(store, "restore", "--from", place, "--connect", cluster.addresses())
    wait_until_even(cluster, cluster.nodes)
    assert cluster.hql("SELECT f FROM t") == "a\tf\t1\nz\tf\t2\n"


def test_losing_etcd_alone_loses_no_write(tmp_path, new_cluster, minio, directory):
    with Etcd(tmp_path / "etcd") as etcd:
        flags = {**EAGER, "--checkpoint-period": "300ms"}
        cluster = new_cluster(2, etcd=etcd, store=minio, log_store=directory, flags=flags)
        create_table(cluster)
        wait_until_even(cluster, cluster.nodes)
        checkpoints = directory.folder / f"{cluster.name}-logs/checkpoints"
        with Load(cluster, pause=0) as load:
            for _ in range(3):
                load.advance(10)
                seen = set(checkpoints.iterdir())
                wait_until(lambda: set(checkpoints.iterdir()) - seen)  # noqa: B023
            cluster.output("compact", "t")
            load.advance()
        etcd.wipe()
        etcd.start()

        survivor, restarted = cluster.nodes
        wait_until(lambda: "`stele recover`" in survivor.log(), survivor.log)
        assert restarted.restart(wait=False).wait() == 2 and "`stele recover`" in restarted.log()
        places = [
            f"{flag}={restarted.flags[flag]}" for flag in ("--etcd", "--store", "--log-store")
        ]
        report = stele(minio, "recover", *places)
        assert (report["tables"], report["generation"], report["doubtful_rows"]) == (1, 1, [])

        restarted.start()
        survivor.restart()
        cluster.wait_until_settled()
        assert_holds(cluster, load.rounds)
        write_rounds(cluster, [load.rounds])
        cluster.output("compact", "t")
        assert_holds(cluster, load.rounds + 1)
