"""Real clusters on loopback: etcd, a store and `stele serve` processes.

    with running_cluster(folder, nodes=3, store="minio", flags={"--lease": "1s"}) as cluster:
        cluster.hql("CREATE TABLE t (f) SPLITS ('g', 'p')")
        cluster.master().kill()
        cluster.wait_until_settled()

To put proxies between, or to share servers among clusters, assemble the parts:

    with Etcd(folder / "etcd") as etcd, MinioStore(folder / "minio") as store:
        with Cluster(folder, etcd, store) as cluster:
            node = cluster.new_node(etcd="127.0.0.1:1234", store_endpoint="127.0.0.1:1235")
            node.flags["--advertise"] = address_of_a_proxy_to(node.port)
            node.start()
"""

import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "etcd"), str(TESTS / "sharedstore")]

from etcd_servers import Etcd  # noqa: E402
from store_servers import Hdfs, Minio  # noqa: E402

STELE = Path(os.environ.get("STELE_BIN", TESTS.parent / "build/stele"))
TIMEOUT_SECONDS = 120

_ports_given = set()


def steady_port():
    """A free port below those of outgoing connections, so that it stays free over a restart."""
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        if port in _ports_given:
            continue
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        _ports_given.add(port)
        return port


def wait_until(condition, describe=lambda: "", timeout=TIMEOUT_SECONDS):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s: {describe()}"
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return result


def run(*arguments, input=""):
    return subprocess.run(
        [STELE, *map(str, arguments)],
        input=input,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=5 * TIMEOUT_SECONDS,
    )


def _pause(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


class DirectoryStore:
    """In each kind of store, `endpoint` is a HOST:PORT to use in place of the server's own."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, *_):
        pass

    def url(self, name, endpoint=None):
        return f"file://{self.folder}/{name}"

    def environment(self, endpoint=None):
        return {}


class _ServedStore:
    def __enter__(self):
        try:
            self.server.wait()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        with self.server.process:
            self.server.process.kill()

    def pause(self):
        _pause(self.server.process)

    def resume(self):
        self.server.process.send_signal(signal.SIGCONT)


class MinioStore(_ServedStore):
    def __init__(self, folder, authority=None):
        self.port = steady_port()
        self.server = Minio(Path(folder), self.port, authority)
        self.scheme = "https://" if authority else "http://"
        self.trust = {"AWS_CA_BUNDLE": str(authority.cert)} if authority else {}

    def start(self):
        """After `kill`: on the same data and port."""
        self.server.start()
        self.server.wait()

    def restart(self):
        self.kill()
        self.start()

    def url(self, name, endpoint=None):
        return f"s3://bucket/{name}"

    def environment(self, endpoint=None):
        return {
            "AWS_ENDPOINT_URL": self.scheme + (endpoint or f"127.0.0.1:{self.port}"),
            "AWS_ACCESS_KEY_ID": "testkey",
            "AWS_SECRET_ACCESS_KEY": "testsecret",
            **self.trust,
        }


class HdfsStore(_ServedStore):
    def __init__(self, folder, authority=None):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.server = Hdfs(Path(folder), authority)
        self.scheme = "swebhdfs://" if authority else "webhdfs://"
        self.trust = {"STELE_HDFS_CA_BUNDLE": str(authority.cert)} if authority else {}

    def url(self, name, endpoint=None):
        name_nodes = ",".join(f"127.0.0.1:{port}" for port in self.server.name_nodes)
        return f"{self.scheme}{endpoint or name_nodes}/{name}"

    def environment(self, endpoint=None):
        return {"HADOOP_USER_NAME": Path("/proc/self").owner(), **self.trust}


STORES = {"directory": DirectoryStore, "minio": MinioStore, "hdfs": HdfsStore}


class Node:
    """One `stele serve`, which keeps its port and its log over restarts.

    Each start reads `flags` and `environment` anew. A flag whose value is True takes none, and one
    whose value is None is left out.
    """

    def __init__(self, folder, flags, environment):
        folder.mkdir(parents=True)
        self.folder = folder
        self.log_path = folder / "log"
        self.log_path.touch()
        self.port = steady_port()
        self.direct_address = f"127.0.0.1:{self.port}"
        free_ports = dict.fromkeys(
            ["--hbase-port", "--thrift-port", "--bigtable-port", "--http-port"], 0
        )
        self.flags = {"--port": self.port, **free_ports, **flags}
        self.environment = {"HOME": str(folder), **environment}
        self.process = None
        self.paused = False

    def __repr__(self):
        return f"{self.folder.name} at {self.address}"

    @property
    def address(self):
        """As `stele status` shows it."""
        return self.flags.get("--advertise") or self.direct_address

    @property
    def bigtable_address(self):
        """As of its last start. None if that port is off."""
        found = re.search(r"BIGTABLE_EMULATOR_HOST=(\S+)", (self.folder / "output").read_text())
        return found[1] if found else None

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self, wait=True):
        assert not self.running
        command = [STELE, "serve"]
        for flag, value in self.flags.items():
            if value is not None:
                command += [flag] if value is True else [flag, str(value)]
        with (self.folder / "output").open("w") as output, self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.environment, stdin=subprocess.DEVNULL, stdout=output, stderr=log
            )
        self.paused = False
        if wait:
            self.wait_until_ready()
        return self

    def is_ready(self):
        return (self.folder / "output").read_text().startswith("ready")

    def wait_until_ready(self):
        wait_until(lambda: self.is_ready() or not self.running, self.log)
        assert self.is_ready(), f"{self} ended with {self.process.returncode}: {self.log()}"

    def wait(self):
        """Returns its exit status."""
        return self.process.wait(TIMEOUT_SECONDS)

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.wait()

    def terminate(self):
        """Has it hand over its tablets and leave. Returns its exit status."""
        self.process.terminate()
        self.resume()
        return self.wait()

    def pause(self):
        if self.running and not self.paused:
            _pause(self.process)
            self.paused = True

    def resume(self):
        self.process.send_signal(signal.SIGCONT)
        self.paused = False

    def restart(self, wait=True):
        """Kills it first, if it runs."""
        self.kill()
        return self.start(wait)

    def log(self):
        return self.log_path.read_text(errors="replace")


class Cluster:
    """Has prefixes of its own in `etcd` and the stores. On exit, it kills its nodes."""

    def __init__(self, folder, etcd, store, log_store=None, flags=()):
        self.folder = Path(folder)
        self.name = "c" + uuid.uuid4().hex[:8]
        self.etcd, self.store, self.log_store = etcd, store, log_store
        self.flags = {"--memory": "256M", "--threads": 1, **dict(flags)}
        self.nodes = []

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for node in self.nodes:
            node.kill()
        if failure:
            print(self.logs(), file=sys.stderr)
        for node in self.nodes:
            assert "Sanitizer" not in node.log(), node.log()

    def new_node(self, flags=(), environment=(), etcd=None, store_endpoint=None, advertise=None):
        """Does not start it. `etcd` is HOST:PORT,... to use in place of the members' own."""
        # None of the user's credentials, endpoints or proxies is passed on.
        variables = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        variables["AWS_EC2_METADATA_DISABLED"] = "true"
        places = {"--etcd": f"{etcd or self.etcd.url}/{self.name}", "--advertise": advertise}
        if self.log_store:
            places["--log-store"] = self.log_store.url(self.name + "-logs")
            variables |= self.log_store.environment()
        places["--store"] = self.store.url(self.name, store_endpoint)
        variables |= self.store.environment(store_endpoint)
        folder = self.folder / f"{self.name}-node{len(self.nodes)}"
        node = Node(folder, places | self.flags | dict(flags), variables | dict(environment))
        self.nodes.append(node)
        return node

    def add_nodes(self, count, **overrides):
        """Starts them at once, and returns when the cluster has settled."""
        nodes = [self.new_node(**overrides).start(wait=False) for _ in range(count)]
        for node in nodes:
            node.wait_until_ready()
        self.wait_until_settled()
        return nodes

    def awake(self):
        return [node for node in self.nodes if node.running and not node.paused and node.is_ready()]

    def addresses(self, nodes=None):
        """For --connect. By default, of the nodes that are awake."""
        return ",".join(node.direct_address for node in nodes or self.awake())

    def hbase_addresses(self):
        """For hbase.client.bootstrap.servers: those of the nodes that are awake."""
        banners = "".join((node.folder / "output").read_text() for node in self.awake())
        return ",".join(re.findall(r"bootstrap\.servers=(\S+)", banners))

    def node_at(self, address):
        return next(node for node in self.nodes if node.address == address)

    def run(self, command, *arguments, via=None, input=""):
        """Any command that takes --connect, through the nodes `via`."""
        return run(command, "--connect", self.addresses(via), *arguments, input=input)

    def output(self, command, *arguments, **options):
        """The same, for one that must succeed."""
        result = self.run(command, *arguments, **options)
        assert result.returncode == 0, result.stderr + result.stdout[-2000:]
        return result.stdout

    def hql(self, script, via=None):
        return self.output("shell", input=script, via=via)

    def status(self, via=None):
        return json.loads(self.output("status", "--json", via=via))

    def tablets(self, table, via=None):
        return json.loads(self.output("tablets", table, "--json", via=via))

    def wait_for(self, condition, via=None, timeout=TIMEOUT_SECONDS):
        """Returns the first `stele status --json` that meets `condition`."""
        last = None

        def met():
            nonlocal last
            last = self.run("status", "--json", "--timeout", "5s", via=via)
            return last.returncode == 0 and condition(status := json.loads(last.stdout)) and status

        return wait_until(met, lambda: last.stdout + last.stderr, timeout)

    def wait_until_settled(self, timeout=TIMEOUT_SECONDS):
        """Until its members are just the nodes that are awake, and they serve every tablet."""

        def settled(status):
            nodes = status["nodes"]
            awake = sorted(node.address for node in self.awake())
            return (
                sorted(node["address"] for node in nodes) == awake
                and all(node["state"] != "silent" for node in nodes)
                and any(node["master"] for node in nodes)
                and status["unserved_tablets"] == 0
            )

        return self.wait_for(settled, timeout=timeout)

    def master(self):
        status = self.wait_for(lambda status: any(node["master"] for node in status["nodes"]))
        return self.node_at(next(node["address"] for node in status["nodes"] if node["master"]))

    def logs(self):
        return "\n".join(f"== {node}\n{node.log()[-8000:]}" for node in self.nodes)


@contextmanager
def running_cluster(folder, nodes=3, etcd_members=1, store="directory", flags=()):
    """With servers of its own, which are its `etcd` and `store`."""
    folder = Path(folder)
    with (
        Etcd(folder / "etcd", etcd_members) as etcd,
        STORES[store](folder / "store") as server,
        Cluster(folder, etcd, server, flags=flags) as cluster,
    ):
        if nodes:
            cluster.add_nodes(nodes)
        yield cluster
