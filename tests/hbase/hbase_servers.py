"""A real HBase, its Thrift gateway and Stele on loopback, and Java programs on the stock client.

The jars are installed on first use. tests/conftest.py has the fixtures. To spare each run of pytest
the start of an HBase, leave this running and export the variable that it prints:

    PYTHONPATH=tests/sharedstore python3 tests/hbase/hbase_servers.py
"""

import fcntl
import hashlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

from store_servers import TIMEOUT_SECONDS, free_port, maven_jars

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[1]
STELE = Path(os.environ.get("STELE_BIN", SOURCES / "build/stele"))
FULL = os.environ.get("STELE_TEST_FULL") == "1"

# For tests, which end before an optimising compiler would pay for itself.
CHEAP_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g")
# What HBase, server or client, needs of Java 17.
HBASE_JVM = (
    "-Djava.net.preferIPv4Stack=true",
    f"-Dlog4j.configuration={(HERE / 'log4j.properties').as_uri()}",
    "-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
    *(
        f"--add-opens=java.base/{package}=ALL-UNNAMED"
        for package in ("java.io", "java.lang", "java.lang.reflect", "java.nio", "java.util")
        + ("java.util.concurrent", "jdk.internal.misc", "jdk.internal.ref", "sun.nio.ch")
        + ("sun.net.dns", "sun.net.util")
    ),
)


def server_jars():
    return maven_jars("hbase-server", HERE / "server/pom.xml")


def client_jars():
    return maven_jars("hbase-client", HERE / "client/pom.xml")


def client_settings(address):
    """All that a client needs to reach HBase or Stele at HOST:PORT."""
    return {
        "hbase.client.registry.impl": "org.apache.hadoop.hbase.client.RpcConnectionRegistry",
        "hbase.client.bootstrap.servers": address,
    }


def write_site(path, settings):
    """Writes a file in the format of hbase-site.xml."""
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        text = str(value).lower() if isinstance(value, bool) else str(value)
        ElementTree.SubElement(entry, "value").text = text
    ElementTree.ElementTree(root).write(path)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Daemon:
    """A process that logs to a file in its folder. Leaving a `with` block kills it."""

    def __init__(self, folder, command):
        folder.mkdir(parents=True, exist_ok=True)
        self.log_path = folder / "output.log"
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_until(self, condition):
        """Returns the first true value of `condition()`. Kills the process if there is none."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            while not (value := condition()):
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log()}")
                time.sleep(0.05)
        except BaseException:
            self.kill()
            raise
        return value

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class HBaseDaemon(Daemon):
    def __init__(self, folder, settings, jvm, main):
        (folder / "conf").mkdir(parents=True, exist_ok=True)
        write_site(folder / "conf/hbase-site.xml", {"hbase.tmp.dir": folder, **settings})
        classpath = f"{folder / 'conf'}:{server_jars()}/*"
        super().__init__(
            folder,
            ["java", *HBASE_JVM, *jvm, f"-Djava.io.tmpdir={folder}", "-cp", classpath]
            + [f"org.apache.hadoop.hbase.{main}", "start"],
        )


class HBase(HBaseDaemon):
    """ZooKeeper, a master and a region server in one JVM. Clients bootstrap from `address`.

    `root` is the URL of its files, by default in `folder`, where its log is not durable.
    """

    def __init__(self, folder, root=None, settings=None, jvm=CHEAP_JVM):
        self.zookeeper_port, master_port, self.port = free_port(), free_port(), free_port()
        self.address = f"localhost:{self.port}"
        defaults = {
            "hbase.rootdir": root or (folder / "root").as_uri(),
            "hbase.unsafe.stream.capability.enforce": root is not None,
            "hbase.zookeeper.quorum": "127.0.0.1",
            "hbase.zookeeper.property.clientPort": self.zookeeper_port,
            # A busy machine must not pass for a dead one.
            "hbase.zookeeper.property.tickTime": 30_000,
            "zookeeper.session.timeout.localHBaseCluster": 600_000,
            "hbase.master.hostname": "localhost",
            "hbase.master.ipc.address": "127.0.0.1",
            "hbase.master.port": master_port,
            "hbase.master.info.port": -1,
            "hbase.unsafe.regionserver.hostname": "localhost",
            "hbase.regionserver.ipc.address": "127.0.0.1",
            "hbase.regionserver.port": self.port,
            "hbase.regionserver.info.port": -1,
            "hbase.localcluster.assign.random.ports": False,
            # There is one region server, so the master need not wait for more.
            "hbase.master.wait.on.regionservers.maxtostart": 1,
            "hbase.procedure.remote.dispatcher.delay.msec": 10,
        }
        super().__init__(folder, defaults | (settings or {}), jvm, "master.HMaster")
        self.wait_until(lambda: "Master has completed initialization" in self.log())


class Gateway(HBaseDaemon):
    """HBase's Thrift 1 server, at `host` and `port`, for the HBase at `address`.

    `transport` is "buffered" or "framed" and `protocol` "binary" or "compact", as in happybase.
    """

    def __init__(
        self, folder, address, transport="buffered", protocol="binary", settings=None, jvm=CHEAP_JVM
    ):
        self.host, self.port = "127.0.0.1", free_port()
        defaults = client_settings(address) | {
            "hbase.regionserver.thrift.ipaddress": self.host,
            "hbase.regionserver.thrift.port": self.port,
            "hbase.regionserver.thrift.framed": {"buffered": False, "framed": True}[transport],
            "hbase.regionserver.thrift.compact": {"binary": False, "compact": True}[protocol],
            "hbase.thrift.info.port": -1,
            "hbase.thrift.server.socket.read.timeout": TIMEOUT_SECONDS * 1000,
        }
        super().__init__(folder, defaults | (settings or {}), jvm, "thrift.ThriftServer")
        self.wait_until(lambda: is_listening(self.port))


class Stele(Daemon):
    """`stele serve` on free ports, unless `flags` name some. Its data is in `folder`/data.

    HBase's client bootstraps from `address`, happybase connects to `thrift_host` and `thrift_port`,
    Bigtable's clients to `bigtable_address`, and Stele's own to `native_address`. A port that is
    off gives None.
    """

    def __init__(self, folder, *flags):
        self.data = folder / "data"
        command = [STELE.resolve(), "serve", "--data", self.data, *flags]
        for port in ("--port", "--hbase-port", "--thrift-port", "--bigtable-port", "--http-port"):
            command += [] if port in flags else [port, "0"]
        super().__init__(folder, command)
        # The banner is written all at once.
        banner = self.wait_until(lambda: re.search(r"(?ms)^ready on (\S+),.*\n", self.log()))
        self.native_address = banner[1]
        hbase = re.search(r"hbase\.client\.bootstrap\.servers=(\S+:(\d+))", banner[0])
        self.address, self.port = (hbase[1], int(hbase[2])) if hbase else (None, None)
        thrift = re.search(r'happybase\.Connection\("(.+?)", (\d+)\)', banner[0])
        self.thrift_host, self.thrift_port = (thrift[1], int(thrift[2])) if thrift else (None, None)
        bigtable = re.search(r"BIGTABLE_EMULATOR_HOST=(\S+)", banner[0])
        self.bigtable_address = bigtable[1] if bigtable else None

    def __exit__(self, *_):
        exit_code = self.process.poll()
        self.kill()
        crashed = exit_code not in (None, 0, -signal.SIGKILL)
        assert not crashed and "Sanitizer" not in self.log(), self.log()


def compile_java(sources=HERE / "java", jars=None):
    """Compiles a folder of Java files, if they have changed. Returns the class path."""
    jars = jars or client_jars()
    files = sorted(sources.rglob("*.java"))
    version = hashlib.sha256(b"\0".join([bytes(jars), *map(Path.read_bytes, files)])).hexdigest()
    classes = SOURCES / "build/java" / "-".join(sources.parts[-2:])
    classes.parent.mkdir(parents=True, exist_ok=True)
    with classes.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (classes / version).exists():
            shutil.rmtree(classes, ignore_errors=True)
            # The jars' manifests and annotations name things that they do not ship.
            lint = ["-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-encoding", "UTF-8"]
            command = ["javac", *(f"-J{flag}" for flag in CHEAP_JVM), *lint, "-cp", f"{jars}/*"]
            subprocess.run([*command, "-d", classes, *files], check=True, timeout=TIMEOUT_SECONDS)
            (classes / version).touch()
    return f"{classes}:{jars}/*"


def java_command(main, address, *arguments, settings=None, jvm=CHEAP_JVM, classpath=None):
    """Runs a class of java/, whose `Support.connect()` then reaches `address`, if there is one."""
    properties = (client_settings(address) if address else {}) | (settings or {})
    return (
        ["java", *HBASE_JVM, *jvm, "-cp", classpath or compile_java()]
        + [f"-D{name}={value}" for name, value in properties.items()]
        + [main, *map(str, arguments)]
    )


def run_java(main, address, *arguments, timeout=TIMEOUT_SECONDS, **options):
    """The standard output of a `java_command` that must succeed."""
    result = subprocess.run(
        java_command(main, address, *arguments, **options),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )
    if result.returncode != 0:
        raise AssertionError(f"{main} failed:\n{result.stdout}\n{result.stderr[-5000:]}")
    return result.stdout


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory() as scratch, HBase(Path(scratch)) as server:
        print(f"export STELE_TEST_HBASE={server.address}", flush=True)
        server.process.wait()
