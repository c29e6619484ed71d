"""The faults. Each returns only once it has been seen to bite, and has then been undone."""

import signal
import time
from contextlib import contextmanager

from chaos_cluster import ETCD, STORE, wait_until
from chaos_network import CLIENT, MODES


class Strike:
    """One fault's victim and luck. `bystanders` are the nodes that no fault is aimed at."""

    def __init__(self, cluster, network, victim, bystanders, random, say):
        self.cluster, self.network, self.random, self.say = cluster, network, random, say
        self.node = cluster.node_at(victim["address"])
        self.node_id = victim["id"]
        self.index = cluster.nodes.index(self.node)
        self.bystanders = bystanders

    def linger(self, least, most):
        time.sleep(self.random.uniform(least, most))

    def wait_until_evicted(self):
        self.cluster.wait_for(
            lambda status: all(node["id"] != self.node_id for node in status["nodes"]),
            via=self.bystanders,
        )

    def routes_to_peers(self):
        peers = set(range(len(self.cluster.nodes))) - {self.index}
        return [route for peer in peers for route in ((self.index, peer), (peer, self.index))]

    @contextmanager
    def partition(self, routes):
        mode = self.random.choice(MODES)
        self.say(f"as {mode}")
        with self.network.partition(routes, mode) as partition:
            wait_until(lambda: partition.stopped_bytes, lambda: f"nothing is sent on {routes}")
            yield


def assert_alive(node):
    assert node.running, f"{node} died by itself, with status {node.process.returncode}"


def crash(node):
    assert_alive(node)
    node.kill()
    assert node.process.returncode == -signal.SIGKILL, f"{node} died by itself"


def kill(strike):
    crash(strike.node)
    strike.wait_until_evicted()
    strike.node.start()


def pause(strike):
    strike.node.pause()
    strike.wait_until_evicted()
    # It wakes during the takeover, or after it.
    strike.linger(0, 1.5)
    strike.node.resume()


def partition_from_etcd(strike):
    with strike.partition([(strike.index, ETCD)]):
        strike.wait_until_evicted()
        strike.linger(0.5, 1.5)


def partition_from_store(strike):
    with strike.partition([(strike.index, STORE)]):
        strike.linger(1.5, 3)


def partition_from_peers_and_clients(strike):
    with strike.partition([*strike.routes_to_peers(), (CLIENT, strike.index)]):
        strike.linger(2, 3)


def restart_etcd(strike):
    strike.cluster.etcd.stop()
    strike.linger(0, 2)
    strike.cluster.etcd.start()


def restart_minio(strike):
    strike.cluster.store.kill()
    strike.linger(0, 2)
    strike.cluster.store.start()


def kill_and_restart_at_once(strike):
    crash(strike.node)
    strike.node.start()
    strike.wait_until_evicted()


def kill_during_takeover(strike):
    second = strike.random.choice(strike.bystanders)
    strike.bystanders = [node for node in strike.bystanders if node is not second]
    crash(strike.node)
    strike.wait_until_evicted()
    strike.say(f"and {second}")
    crash(second)
    strike.linger(0, 3)
    for node in (strike.node, second):
        node.start()


def kill_all(strike):
    for node in strike.cluster.nodes:
        crash(node)
    for node in strike.cluster.nodes:
        node.start(wait=False)
    for node in strike.cluster.nodes:
        node.wait_until_ready()
    strike.wait_until_evicted()


def terminate(strike):
    assert_alive(strike.node)
    status = strike.node.terminate()
    assert status == 0, f"{strike.node} left with status {status}"
    strike.node.start()


def partition_from_all_but_clients(strike):
    """It hears nothing of its successors, and clients go on asking it."""
    with strike.partition([*strike.routes_to_peers(), (strike.index, ETCD), (strike.index, STORE)]):
        strike.wait_until_evicted()
        strike.linger(2, 4)


def partition_from_store_for_long(strike):
    with strike.partition([(strike.index, STORE)]):
        strike.linger(8, 14)


def restart_etcd_leader(strike):
    leader = strike.cluster.etcd.leader()
    strike.cluster.etcd.stop(leader)
    strike.linger(1, 4)
    strike.cluster.etcd.start(leader)


# Every run has these.
BASIC = [
    kill,
    pause,
    partition_from_etcd,
    partition_from_store,
    partition_from_peers_and_clients,
    restart_etcd,
    restart_minio,
]
# Any two of these may strike at once.
OVERLAPPING = [
    *BASIC,
    kill_and_restart_at_once,
    partition_from_all_but_clients,
    partition_from_store_for_long,
]
ALL = [*OVERLAPPING, kill_during_takeover, kill_all, terminate, restart_etcd_leader]
# These have no one victim.
AIMLESS = [restart_etcd, restart_minio, kill_all, restart_etcd_leader]


def schedule(random):
    """Yields without end the faults that are to strike together, starting with each of BASIC."""
    for fault in random.sample(BASIC, len(BASIC)):
        yield [fault]
    while True:
        pairs = [random.sample(OVERLAPPING, 2) for _ in OVERLAPPING]
        rounds = [[fault] for fault in ALL] + pairs
        yield from random.sample(rounds, len(rounds))
