"""Nodes that come, go, die and pause, under a load of which no request may fail."""

import signal

import pytest
from cluster_harness import wait_until
from cluster_load import (
    Load,
    assert_holds,
    create_table,
    entry,
    ids,
    owners,
    wait_until_even,
    write_rounds,
)


@pytest.fixture
def cluster(new_cluster):
    cluster = new_cluster()
    create_table(cluster)
    wait_until_even(cluster, cluster.nodes)
    return cluster


@pytest.mark.parametrize("kill_master", [False, True], ids=["node", "master"])
def test_the_survivors_share_the_tablets_of_a_killed_node(cluster, kill_master):
    master = cluster.master()
    victim = next(node for node in cluster.nodes if (node is master) == kill_master)
    with Load(cluster) as load:
        load.advance()
        victim.kill()
        load.advance()
        cluster.wait_until_settled()
        wait_until_even(cluster, cluster.awake())
    assert cluster.master() is not victim
    assert_holds(cluster, load.rounds)


def test_a_node_that_is_restarted_at_once_replaces_itself(cluster):
    node = cluster.master()
    with Load(cluster) as load:
        load.advance()
        node.restart()
        load.advance()
        cluster.wait_until_settled()
        wait_until_even(cluster, cluster.nodes)
    assert_holds(cluster, load.rounds)


@pytest.mark.parametrize("point", ["move-stopped", "move-committed", "log-rolled", "log-seal"])
def test_a_node_dies_at_a_failure_point_of_the_cluster(new_cluster, point):
    cluster = new_cluster(1, flags={"--lease": "1s"})
    [other] = cluster.nodes
    [doomed] = cluster.add_nodes(1, flags={"--induce-failure": f"{point}:exit:1"})
    create_table(cluster)
    wait_until_even(cluster, cluster.nodes)
    with Load(cluster, pause=0) as load:
        load.advance()
        if point == "log-seal":
            other.kill()
        elif point != "log-rolled":
            doomed.process.terminate()
        assert doomed.wait() == 70 and f"induced exit at {point}" in doomed.log()
        if not other.running:
            other.start()
        load.advance()
    assert_holds(cluster, load.rounds)


def test_a_paused_node_loses_its_tablets_and_rejoins(cluster):
    sleeper = cluster.master()
    old_id = entry(cluster.status(), sleeper)["id"]
    with Load(cluster) as load:
        load.advance()
        sleeper.pause()
        cluster.wait_until_settled()
        load.advance()
    sleeper.resume()
    # Its memtables are out of date, and it must not answer from them.
    counters = cluster.hql("SELECT n FROM t", via=[sleeper]).splitlines()
    assert {line.split()[-1] for line in counters} == {str(load.rounds)}
    assert entry(cluster.wait_until_settled(), sleeper)["id"] != old_id
    wait_until_even(cluster, cluster.nodes)
    assert_holds(cluster, load.rounds)


def test_a_new_node_takes_its_share_and_no_file_is_copied(cluster, directory):
    write_rounds(cluster, range(2))
    cluster.output("flush", "t")
    files, before = set(directory.folder.rglob("*.cell")), owners(cluster)
    [newcomer] = cluster.add_nodes(1)
    wait_until_even(cluster, cluster.nodes)
    moved = [new for old, new in zip(before, owners(cluster), strict=True) if old != new]
    assert moved == [newcomer.address] * 3
    assert_holds(cluster, 2)
    assert set(directory.folder.rglob("*.cell")) == files


def test_a_drained_node_has_no_tablets_until_that_is_undone(cluster):
    node, *others = cluster.nodes
    with Load(cluster) as load:
        load.advance()
        cluster.output("drain", node.address, via=others)
        assert node.address not in owners(cluster)
        assert entry(cluster.status(), node)["state"] == "draining"
        cluster.hql("CREATE TABLE later (f) SPLITS ('a', 'b', 'c')", via=[node])
        wait_until_even(cluster, others, "later")
        assert cluster.run("move", "t", "a", node.address).returncode == 2
        load.advance()
        cluster.output("drain", node.address, "--undo")
        wait_until_even(cluster, cluster.nodes)
    assert_holds(cluster, load.rounds)


def test_a_rolling_restart_fails_no_request(cluster):
    with Load(cluster) as load:
        for node in cluster.nodes:
            load.advance()
            assert node.terminate() == 0
            # It has left: nobody has to wait for its lease to run out.
            assert not entry(cluster.status(), node)
            assert node.address not in owners(cluster)
            node.start()
        load.advance()
    assert_holds(cluster, load.rounds)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_a_restart_of_the_whole_cluster_keeps_everything(cluster, etcd, ending):
    write_rounds(cluster, range(2))
    cluster.output("flush", "t")
    write_rounds(cluster, range(2, 4))
    before = cluster.status()
    for node in cluster.nodes:
        node.process.send_signal(ending)
    assert {node.wait() for node in cluster.nodes} == {0 if ending == signal.SIGTERM else -ending}
    etcd.restart()

    cluster.add_nodes(2)
    after = cluster.status()
    assert after["id"] == before["id"] and min(ids(after)) > max(ids(before))
    write_rounds(cluster, range(4, 5))
    assert_holds(cluster, 5)


def test_a_second_signal_or_the_timeout_ends_a_drain_that_is_stuck(cluster, etcd):
    write_rounds(cluster, range(1))
    [hasty] = cluster.add_nodes(1, flags={"--drain-timeout": "200ms"})
    patient = cluster.nodes[0]
    etcd.freeze()
    try:
        for node in (hasty, patient):
            node.process.terminate()
        wait_until(lambda: "a second signal stops at once" in patient.log())
        assert patient.terminate() == -signal.SIGTERM
        assert hasty.wait() == 2
        assert "not every tablet was handed over" in hasty.log()
    finally:
        etcd.thaw()
    assert_holds(cluster, 1)
