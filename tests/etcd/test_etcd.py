"""Runs the C++ tests of live/ against real servers, and does to those what the tests ask."""

import os
import re
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from etcd_servers import TIMEOUT_SECONDS, Etcd

BUILD = Path(os.environ.get("STELE_BIN", Path(__file__).parents[2] / "build/stele")).parent


class Relay(socketserver.BaseRequestHandler):
    """Passes bytes both ways. Once the client has said the word, it gets no more."""

    def handle(self):
        client, said = self.request, False
        with socket.create_connection(self.server.target) as etcd, suppress(OSError):
            while True:
                source = select.select([client, etcd], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is client:
                    said |= self.server.word in data
                    etcd.sendall(data)
                elif not said:
                    client.sendall(data)
                elif self.server.fault == "cut" and self.server.is_applied():
                    return


class Servers:
    """What a test can ask for, besides the methods of Etcd."""

    def __init__(self, etcd, cleanup):
        self.etcd, self.cleanup = etcd, cleanup

    def __getattr__(self, name):
        return getattr(self.etcd, name)

    def url(self, first=0):
        members = self.etcd.url.split(",")
        return ",".join(members[first:] + members[:first])

    def start_other(self):
        self.other = Etcd(self.etcd.folder / "other", 1, self.etcd.flags)
        return self.cleanup.enter_context(self.other).url

    def freeze_other(self):
        self.other.freeze()

    def etcdctl(self, *arguments):
        command = ["etcdctl", f"--endpoints={self.etcd.url}", *arguments]
        return subprocess.check_output(
            command, env={"PATH": os.environ["PATH"]}, errors="replace"
        ).strip()

    def relay(self, fault, word):
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
        server.daemon_threads = True
        server.target = ("127.0.0.1", self.etcd.ports[0])
        server.fault, server.word = fault, word.encode()
        server.is_applied = lambda: word in self.etcdctl("get", "--prefix", "/")
        self.cleanup.enter_context(server)
        self.cleanup.callback(server.shutdown)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        return f"127.0.0.1:{server.server_address[1]}"


@pytest.mark.parametrize(
    ("suite", "members", "flags"),
    [
        ("Working", 1, []),
        ("Outage", 1, ["--heartbeat-interval=10", "--election-timeout=100"]),
        (
            "Small",
            1,
            ["--max-txn-ops=2", "--max-request-bytes=100000", "--quota-backend-bytes=1000000"],
        ),
        ("ThreeMembers", 3, []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_catalog_in_etcd(tmp_path, suite, members, flags):
    with ExitStack() as cleanup:
        servers = Servers(cleanup.enter_context(Etcd(tmp_path, members, flags)), cleanup)
        proxy = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        variables = {
            name: value for name, value in os.environ.items() if re.search("SAN_|^STELE_", name)
        }
        for name in ("grpc_proxy", "https_proxy", "http_proxy"):
            variables[name] = f"http://127.0.0.1:{proxy.getsockname()[1]}"

        ours, theirs = socket.socketpair()
        with theirs, open(tmp_path / "output", "w") as output:
            command = [BUILD / "tests/etcd/live_etcd_test", f"--gtest_filter={suite}*"]
            tests = subprocess.Popen(
                command, env=variables, stdin=theirs, stdout=output, stderr=output
            )
        ours.settimeout(TIMEOUT_SECONDS)
        try:
            with ours, ours.makefile() as requests:
                for request in requests:
                    name, *words = request.split()
                    result = getattr(servers, name)(*(int(w) if w.isdigit() else w for w in words))
                    ours.sendall(f"{result}\n".encode())
            tests.wait(TIMEOUT_SECONDS)
        finally:
            tests.kill()
            tests.wait()
            print(report := (tmp_path / "output").read_text(errors="replace"))
        assert tests.returncode == 0
        assert re.search(r"PASSED  \] [1-9]", report)
        assert not select.select([proxy], [], [], 0)[0], "a proxy was contacted"
