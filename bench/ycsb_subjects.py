"""The servers that YCSB runs against, and how each is tuned.

HBase, with its master, region server and ZooKeeper in one JVM:
- The caches take 41% of a fixed heap rather than the default 80%, so that G1 has room.
- With the asyncfs log and 64 handlers, every client thread can be in one group commit.
- With ROW_INDEX_V1 and small blocks, a get searches its block by halves.
- Blocks are cached as flushes and compactions write them, so neither makes the cache cold.
- Memstores flush at 80% of their limit, and 100 files may wait, so that writers are blocked less.
- HDFS has the parallel collector, which costs the least CPU when little of a heap is live.

MariaDB:
- Its big log forces no checkpoint, and with O_DIRECT no page is cached twice.
- With the adaptive hash index, a point read can skip the B-tree.
- It has no binary log, query cache or performance schema, since the others do no such work.

What counts as cached, of their memory (the kernel's page cache counts for nobody):
- HBase: every live byte array, which is the block cache, the memstores' chunks and somewhat more.
- Stele: the heap of pages that holds its cache and memtables. It is found as the mappings that ask
  for huge pages, which leaves out the first and any that has shrunk.
- MariaDB: the pages in its buffer pool.
"""

import importlib
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster_rig import servers
from harness import MIB, ROW_BYTES, STEP_TIMEOUT_SECONDS, Sample
from ycsb_usage import Process, jvm_flags

sys.path.append(str(servers.TESTS / "hbase"))

# The tests' harnesses have no type annotations.
hbase_servers: Any = importlib.import_module("hbase_servers")
store_servers: Any = importlib.import_module("store_servers")

# Of `--memory`, the three ports take 100 MiB. Of the rest, memtables may take two fifths, and
# they and the cache together seven eighths.
STELE_MEMORY = "1060M"
WRITE_BUFFER_MIB = 384
CACHE_MIB = 456
HBASE_HEAP_MIB = 2048
HDFS_HEAP_MIB = 512
MAX_THREADS = 64
USER = Path("/proc/self").owner()


@dataclass(frozen=True)
class Subject:
    # The database's own process comes first.
    processes: dict[str, Process]
    # For YCSB: its binding, and where to connect.
    properties: dict[str, object]
    # Bytes in its cache and write buffers, given its `memory_of` and the rows, all just read.
    cached_bytes: Callable[[Sample, int], float]
    # How often its store has synced, if it counts that.
    syncs: Callable[[], int] | None = None


def hbase_client(address: str) -> dict[str, object]:
    return {
        "db": "HBaseBinding",
        "hbase.client.operation.timeout": 120_000,
        **hbase_servers.client_settings(address),
    }


class Hdfs:
    """A NameNode and a DataNode. It is also a store as the cluster's harness knows them."""

    def __init__(self) -> None:
        self.rpc_port, self.http_port, self.data_http_port = (
            servers.steady_port() for _ in range(3)
        )
        self.root = f"hdfs://127.0.0.1:{self.rpc_port}"
        self.processes: dict[str, Process] = {}

    def url(self, name: str, _endpoint: None) -> str:
        return f"webhdfs://127.0.0.1:{self.http_port}/{name}"

    def environment(self, _endpoint: None) -> dict[str, str]:
        return {"HADOOP_USER_NAME": USER}

    def syncs(self) -> int:
        """The figure lags by up to 10 seconds."""
        return metric(self.data_http_port, "DataNode,name=DataNodeActivity*", "FsyncCount")

    def is_ready(self) -> bool:
        return metric(self.http_port, "NameNode,name=FSNamesystemState", "NumLiveDataNodes") > 0

    def settings(self, folder: Path) -> dict[str, object]:
        return {
            "fs.defaultFS": self.root,
            "hadoop.tmp.dir": folder,
            "dfs.replication": 1,
            "dfs.namenode.http-address": f"127.0.0.1:{self.http_port}",
            "dfs.datanode.hostname": "localhost",
            "dfs.datanode.address": "127.0.0.1:0",
            "dfs.datanode.ipc.address": "127.0.0.1:0",
            "dfs.datanode.http.address": f"127.0.0.1:{self.data_http_port}",
            "dfs.datanode.synconclose": True,
            "dfs.block.local-path-access.user": USER,
            **QUICK_CLOSE,
        }


# Or else closing a file waits 400 ms whenever it overtakes the report of its block.
QUICK_CLOSE = {
    "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 5,
    "dfs.client.block.write.locateFollowingBlock.retries": 12,
}


def metric(port: int, bean: str, name: str) -> int:
    """One of Hadoop's, or 0 while it is starting."""
    try:
        status, _, body = store_servers.fetch(port, "GET", f"/jmx?qry=Hadoop:service={bean}")
    except ConnectionError:
        return 0
    beans = json.loads(body)["beans"] if status == 200 else []
    return int(beans[0][name]) if beans else 0


def run_quietly(*command: object) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, timeout=STEP_TIMEOUT_SECONDS)
    if result.returncode != 0:
        raise SystemExit(f"{words[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


@contextmanager
def running_hdfs(folder: Path) -> Iterator[Hdfs]:
    hdfs = Hdfs()
    (folder / "conf").mkdir(parents=True)
    hbase_servers.write_site(folder / "conf/hdfs-site.xml", hdfs.settings(folder))
    jars = store_servers.maven_jars("hadoop", servers.TESTS / "sharedstore/hdfs/pom.xml")
    java = ["java", *hbase_servers.HBASE_JVM, f"-Djava.io.tmpdir={folder}"]
    java += ["-cp", f"{folder / 'conf'}:{jars}/*"]
    name_main = "org.apache.hadoop.hdfs.server.namenode.NameNode"
    data_main = "org.apache.hadoop.hdfs.server.datanode.DataNode"
    run_quietly(*java, *hbase_servers.CHEAP_JVM, name_main, "-format", "-nonInteractive")
    java += jvm_flags(HDFS_HEAP_MIB, "Parallel")
    with (
        hbase_servers.Daemon(folder / "namenode", [*java, name_main]) as name_node,
        hbase_servers.Daemon(folder / "datanode", [*java, data_main]) as data_node,
    ):
        name_node.wait_until(lambda: hbase_servers.is_listening(hdfs.rpc_port))
        data_node.wait_until(hdfs.is_ready)
        hdfs.processes = {"DataNode": data_node.process, "NameNode": name_node.process}
        yield hdfs


@contextmanager
def hbase(
    folder: Path, cache_mib: float = CACHE_MIB, changes: dict[str, object] | None = None
) -> Iterator[Subject]:
    settings = {
        "hbase.wal.provider": "asyncfs",
        "hbase.wal.hsync": True,
        "hfile.block.cache.size": cache_mib / HBASE_HEAP_MIB,
        "hbase.regionserver.global.memstore.size": WRITE_BUFFER_MIB / HBASE_HEAP_MIB,
        "hbase.regionserver.global.memstore.size.lower.limit": 0.8,
        "hbase.regionserver.handler.count": MAX_THREADS,
        "hbase.rs.cacheblocksonwrite": True,
        "hbase.rs.cachecompactedblocksonwrite": True,
        "hbase.hstore.blockingStoreFiles": 100,
        # Or else a scan of over four blocks opens its files anew, through the NameNode.
        "hbase.storescanner.use.pread": True,
        "dfs.replication": 1,
        # The newer kind of short circuit needs Hadoop's native library, which Maven does not have.
        "dfs.client.read.shortcircuit": True,
        "dfs.client.use.legacy.blockreader.local": True,
        **QUICK_CLOSE,
        **(changes or {}),
    }
    jvm = [*jvm_flags(HBASE_HEAP_MIB, "G1"), "-XX:MaxGCPauseMillis=100"]
    with (
        running_hdfs(folder / "hdfs") as hdfs,
        hbase_servers.HBase(folder / "hbase", f"{hdfs.root}/hbase", settings, jvm) as server,
    ):
        yield Subject(
            {"HBase": server.process, **hdfs.processes},
            hbase_client(server.address),
            lambda memory, _rows: memory["byte_arrays"],
            hdfs.syncs,
        )


def in_page_heap(memory: Sample, rows: int) -> float:
    """Only the PageHeap asks for huge pages. If the kernel has none, the values alone count."""
    return memory["advised_huge"] or min(rows * ROW_BYTES, CACHE_MIB * MIB)


@contextmanager
def embedded(folder: Path) -> Iterator[Subject]:
    flags = ["--memory", STELE_MEMORY, "--cache-size", f"{CACHE_MIB}M"]
    with hbase_servers.Stele(folder / "stele", *flags) as server:
        yield Subject({"Stele": server.process}, hbase_client(server.address), in_page_heap)


@contextmanager
def clustered(folder: Path) -> Iterator[Subject]:
    flags = {"--memory": STELE_MEMORY, "--cache-size": f"{CACHE_MIB}M", "--threads": None}
    # The cores are saturated on purpose, and that must not pass for a dead node.
    flags["--lease"] = "30s"
    with (
        running_hdfs(folder / "hdfs") as hdfs,
        servers.Etcd(folder / "etcd") as etcd,
        servers.Cluster(folder, etcd, hdfs, flags=flags) as cluster,
    ):
        (node,) = cluster.add_nodes(1)
        yield Subject(
            {"Stele": node.process, **hdfs.processes, "etcd": etcd.processes[0]},
            hbase_client(cluster.hbase_addresses()),
            in_page_heap,
            hdfs.syncs,
        )


@contextmanager
def mariadb(folder: Path) -> Iterator[Subject]:
    port = servers.steady_port()
    place = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={USER}"]
    settings = {
        "bind-address": "127.0.0.1",
        "port": port,
        "socket": "socket",
        "skip-name-resolve": 1,
        "thread-cache-size": MAX_THREADS,
        "performance-schema": 0,
        "query-cache-type": 0,
        "innodb-buffer-pool-size": f"{CACHE_MIB + WRITE_BUFFER_MIB}M",
        "innodb-log-file-size": "1G",
        "innodb-flush-log-at-trx-commit": 1,
        "innodb-flush-method": "O_DIRECT",
        "innodb-flush-neighbors": 0,
        "innodb-io-capacity": 2000,
        "innodb-adaptive-hash-index": 1,
    }
    run_quietly(
        "mariadb-install-db", *place, "--auth-root-authentication-method=normal", "--skip-test-db"
    )
    command = ["/usr/sbin/mariadbd", *place, "--skip-log-bin"]
    command += [f"--{name}={value}" for name, value in settings.items()]

    def query(sql: str) -> str:
        return run_quietly(
            "mariadb", "--no-defaults", "-h127.0.0.1", f"-P{port}", "-uroot", "-Ne", sql
        )

    def status(name: str) -> int:
        return int(query(f"SHOW GLOBAL STATUS LIKE '{name}'").split()[1])

    with hbase_servers.Daemon(folder / "mariadb", command) as server:
        server.wait_until(lambda: "ready for connections" in server.log())
        query("CREATE DATABASE ycsb")
        url = f"jdbc:mariadb://127.0.0.1:{port}/ycsb?user=root&useServerPrepStmts=true"
        yield Subject(
            {"MariaDB": server.process},
            {"db": "JdbcBinding", "db.url": url},
            lambda _memory, _rows: status("Innodb_buffer_pool_bytes_data"),
            lambda: status("Innodb_data_fsyncs"),
        )


# In the order in which they run.
SUBJECTS: dict[str, Callable[[Path], AbstractContextManager[Subject]]] = {
    "hbase": hbase,
    "stele": embedded,
    "cluster": clustered,
    "mariadb": mariadb,
}
