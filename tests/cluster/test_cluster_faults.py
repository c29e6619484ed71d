"""Trouble with etcd and with the store, at the start and later."""

import threading

import pytest
from cluster_harness import Etcd, wait_until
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
from store_proxy import Proxy


def filled(cluster):
    create_table(cluster)
    wait_until_even(cluster, cluster.nodes)
    write_rounds(cluster, range(1))
    return cluster


def placement(cluster):
    return ids(cluster.wait_until_settled()), owners(cluster)


def wait_for_error(cluster, script, cause):
    errors = []

    def names_it():
        errors.append(cluster.run("shell", "--timeout", "1s", "-e", script).stderr)
        return cause in errors[-1]

    wait_until(names_it, lambda: errors[-1])


def refusal(node):
    assert node.start(wait=False).wait() == 2
    assert not node.is_ready()
    return node.log()


def test_an_election_in_etcd_fails_no_request(new_cluster, tmp_path):
    with Etcd(tmp_path / "etcd", members=3) as etcd:
        cluster = new_cluster(etcd=etcd)
        create_table(cluster)
        with Load(cluster) as load:
            for lose, regain in [(etcd.stop, etcd.start), (etcd.freeze, etcd.thaw)]:
                load.advance()
                leader = etcd.leader()
                lose(leader)
                cluster.output("flush", "t")
                assert etcd.leader() != leader
                load.advance()
                regain(leader)
                etcd.wait()
        assert_holds(cluster, load.rounds)


def test_without_etcd_calls_name_it_and_then_resume_with_nothing_moved(new_cluster, etcd):
    cluster = filled(new_cluster())
    before = placement(cluster)
    etcd.stop()
    try:
        for script in ["SELECT * FROM t", "CREATE TABLE other (f)"]:
            wait_for_error(cluster, script, etcd.url)
    finally:
        etcd.start()
    write_rounds(cluster, range(1, 2))
    assert placement(cluster) == before
    assert_holds(cluster, 2)


def test_without_the_store_writes_name_it_and_then_resume_with_nothing_moved(new_cluster, minio):
    cluster = filled(new_cluster(store=minio))
    cluster.hql("CREATE TABLE other (f) SPLITS ('g', 'p')")
    wait_until_even(cluster, cluster.nodes, "other")
    before = placement(cluster)
    url = minio.url(cluster.name)
    minio.kill()
    try:
        cells = "('a', 'f', 'v'), ('h', 'f', 'v'), ('q', 'f', 'v')"
        wait_for_error(cluster, f"INSERT INTO other VALUES {cells}", url)
        cluster.wait_for(lambda status: any(url in node["trouble"] for node in status["nodes"]))
        assert "Trouble on " in cluster.output("status")
    finally:
        minio.start()
    write_rounds(cluster, range(1, 2))
    cluster.wait_for(lambda status: not any(node["trouble"] for node in status["nodes"]))
    assert placement(cluster) == before
    assert_holds(cluster, 2)


def test_a_node_that_alone_cannot_reach_the_store_gives_up_its_tablets(new_cluster, minio):
    broken = threading.Event()

    def decide(exchange):
        if not broken.is_set():
            exchange.answer(*exchange.forward(minio.port))

    cluster = new_cluster(2, store=minio)
    healthy = list(cluster.nodes)
    with Proxy(decide) as proxy:
        [unlucky] = cluster.add_nodes(1, store_endpoint=f"127.0.0.1:{proxy.server_port}")
        try:
            create_table(cluster)
            wait_until_even(cluster, cluster.nodes)
            with Load(cluster) as load:
                load.advance()
                broken.set()
                load.advance()
                wait_until_even(cluster, healthy)
                broken.clear()
                wait_until_even(cluster, cluster.nodes)
                assert entry(cluster.status(), unlucky)["trouble"] == ""
            assert_holds(cluster, load.rounds)
        finally:
            unlucky.kill()


def test_a_node_waits_for_etcd_and_the_store_and_says_so(new_cluster, etcd, minio):
    cluster = new_cluster(0, store=minio)
    node, quitter = cluster.new_node(), cluster.new_node()
    etcd.stop()
    minio.kill()
    try:
        node.start(wait=False)
        quitter.start(wait=False)
        url = minio.url(cluster.name)
        wait_until(lambda: url in node.log() and url in quitter.log(), node.log)
        assert quitter.terminate() == 0
        minio.start()
        wait_until(lambda: etcd.url in node.log(), node.log)
        assert not node.is_ready()
    finally:
        etcd.start()
        minio.restart()
    node.wait_until_ready()
    assert cluster.hql("CREATE TABLE t (f); SHOW TABLES") == "t\n"


def test_a_store_that_ignores_put_if_absent_is_refused(new_cluster, minio):
    def decide(exchange):
        reply = exchange.forward(minio.port)
        exchange.answer(*((200, [], b"") if reply[0] == 412 else reply))

    cluster = new_cluster(0, store=minio)
    with Proxy(decide) as proxy:
        node = cluster.new_node(store_endpoint=f"127.0.0.1:{proxy.server_port}")
        assert f"{minio.url(cluster.name)} ignores put-if-absent" in refusal(node)


@pytest.mark.parametrize("flag", ["--store", "--log-store"])
def test_the_store_of_another_cluster_is_refused(new_cluster, flag):
    first = filled(new_cluster(1))
    taken = first.nodes[0].flags["--store"]
    second = new_cluster(0)
    assert f"{taken} belongs to another cluster" in refusal(second.new_node(flags={flag: taken}))
    assert_holds(first, 1)
    # The mistake has left nothing that keeps the right flags from working.
    second.add_nodes(1)


@pytest.mark.parametrize("flag", ["--store", "--log-store"])
def test_a_store_other_than_the_clusters_own_is_refused(new_cluster, directory, flag):
    cluster = filled(new_cluster(1))
    other = directory.url("mistyped")
    assert other in refusal(cluster.new_node(flags={flag: other}))
    assert_holds(cluster, 1)


def test_wrong_credentials_are_refused(new_cluster, minio):
    node = new_cluster(0, store=minio).new_node(environment={"AWS_SECRET_ACCESS_KEY": "wrong"})
    assert "SignatureDoesNotMatch" in refusal(node)
