"""A partition does to a connection what its mode says, and leaves other routes alone."""

import os
import select
import socket

import pytest
from chaos_cluster import wait_until
from chaos_network import BLACKHOLE, CLIENT, CUT, ONE_WAY, Network


@pytest.fixture
def link():
    """A network in which this process is node 0, and both ends of a connection to node 1."""
    with Network() as network, socket.create_server(("127.0.0.1", 0)) as server:
        network.pids = lambda: [os.getpid()]
        host, port = network.proxy(server.getsockname()[1], destination=1).split(":")
        with socket.create_connection((host, port), timeout=60) as near, server.accept()[0] as far:
            far.settimeout(60)
            yield network, near, far


def passes(sender, receiver):
    sender.send(b"x")
    return receiver.recv(9) == b"x"


@pytest.mark.parametrize("mode", [BLACKHOLE, ONE_WAY])
def test_held_bytes_arrive_afterwards(link, mode):
    network, near, far = link
    sender, receiver = (near, far) if mode == BLACKHOLE else (far, near)
    with network.partition([(0, 1)], mode) as partition:
        assert mode == BLACKHOLE or passes(near, far)
        sender.send(b"late")
        wait_until(lambda: partition.stopped_bytes == 4)
        assert not select.select([receiver], [], [], 0.1)[0]
    assert receiver.recv(9) == b"late"


def test_a_cut_closes_only_its_routes(link):
    network, near, far = link
    with network.partition([(CLIENT, 1), (1, 0)], CUT):
        assert passes(near, far) and passes(far, near)
    with network.partition([(0, 1)], CUT):
        assert not passes(near, far)
        assert near.recv(9) == b""
