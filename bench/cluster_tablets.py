"""How far one etcd reaches: a cluster with 100,000 empty tablets."""

import http.client
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from cluster_rig import STORES, Cluster, Rig, cpu_of, cpu_of_each, cpu_since
from harness import STEP_TIMEOUT_SECONDS, progress, table

NODES = 3
TABLES = 10


def seconds_of(action: Callable[[], object]) -> float:
    started = time.monotonic()
    action()
    return time.monotonic() - started


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) * 1024e-6


def etcd_megabytes(cluster: Cluster) -> float:
    connection = http.client.HTTPConnection("127.0.0.1", cluster.etcd.ports[0], timeout=60)
    connection.request("GET", "/metrics")
    metrics = connection.getresponse().read().decode()
    connection.close()
    return float(re.findall(r"\netcd_mvcc_db_total_size_in_bytes (\S+)", metrics)[0]) / 1e6


def tablets(rig: Rig) -> str:
    each, idle_seconds = rig.size(10_000, smoke=100), rig.size(10, smoke=1)
    rows: list[list[str]] = []

    def note(title: str, figure: str) -> None:
        rows.append([title, figure])
        progress(f"{title}: {figure}")

    with rig.connected(NODES) as (cluster, client):
        started = time.monotonic()
        for _table in range(TABLES):
            client.run("create", each, each, "fixed")
        note("Create them", f"{time.monotonic() - started:.1f} s")
        status = cluster.wait_until_settled(STEP_TIMEOUT_SECONDS)
        client.run("touch")
        note("Create them, and read from each", f"{time.monotonic() - started:.1f} s")
        if status["tablets"] != TABLES * each:
            raise SystemExit(f"there are {status['tablets']} tablets")
        note("Read from each again", f"{client.run('touch')['seconds']:.1f} s")

        master, etcd = cluster.master(), cluster.etcd.processes[0]
        nodes = sorted(cluster.nodes, key=lambda node: node is not master)
        before, etcd_before = cpu_of_each(nodes), cpu_of(etcd)
        time.sleep(idle_seconds)
        idle = [seconds / idle_seconds for seconds in cpu_since(before, nodes)]
        note("Idle CPU of the master, of a core", f"{idle[0]:.1%}")
        note("Idle CPU of another node", f"{max(idle[1:]):.1%}")
        note("Idle CPU of etcd", f"{(cpu_of(etcd) - etcd_before) / idle_seconds:.1%}")
        memory = [resident_mb(node.process.pid) for node in nodes]
        note("Resident memory of the master", f"{memory[0]:,.0f} MB")
        note("Resident memory of another node", f"{max(memory[1:]):,.0f} MB")
        note("Resident memory of etcd", f"{resident_mb(etcd.pid):,.0f} MB")
        note("etcd's database", f"{etcd_megabytes(cluster):,.1f} MB")
        calls = [seconds_of(cluster.status) for _ in range(5)]
        note("`stele status`", f"{statistics.median(calls) * 1000:,.0f} ms")

        killed = time.monotonic()
        master.kill()
        cluster.wait_until_settled(STEP_TIMEOUT_SECONDS)
        note(
            "From `kill -9` of the master until all are served",
            f"{time.monotonic() - killed:.1f} s",
        )
        client.run("touch")
        note("The same, and read from each", f"{time.monotonic() - killed:.1f} s")
        first_ids = {node["id"] for node in status["nodes"]}
        rejoined = sum(node["id"] not in first_ids for node in cluster.status()["nodes"])
        note("Other nodes that lost their lease", str(rejoined))
    return (
        f"### {TABLES * each:,} tablets\n\n"
        f"Empty, in {TABLES} tables, on {NODES} nodes, one etcd and {STORES[rig.store]}.\n\n"
    ) + table(["What", "Measured"], rows)
