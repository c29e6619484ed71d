"""What a cluster costs: CPU as it grows and beside embedded, and the latency of a write."""

import statistics
import time
from dataclasses import dataclass
from typing import Any

from cluster_rig import STORES, Client, Proxy, Rig, cpu_of, cpu_of_each, cpu_since, without_failures
from harness import ROW_BYTES, Sample, median, progress, rate, table, verdict

MAX_RISE = 0.2
MAX_SHARE = 1.25
MAX_ROW_RATIO = 1.5
SCALE_TABLETS = 32
LOAD = "Row of a load"
COUNTER_THREADS = 16


@dataclass(frozen=True)
class Traffic:
    kind: str
    threads: int
    calls: int  # A second, in all or else for each node.
    grows: bool = False

    def offered(self, nodes: int) -> int:
        return self.calls * (nodes if self.grows else 1)


# Little enough that eight nodes and their store fit on two cores.
TRAFFIC = {
    "Get, same rate per node": Traffic("get", 8, 2000, grows=True),
    "Put, same rate per node": Traffic("put", 8, 50, grows=True),
    "Get, same total": Traffic("get", 8, 8000),
    "Put, same total": Traffic("put", 8, 200),
    "Batch of 100 puts, same total": Traffic("batch", 4, 20),
}


def with_cost(sample: Sample, used: list[float]) -> Sample:
    micros = sum(used) / sample["ops"] * 1e6
    return {**sample, "micros": micros, "share": max(used) / statistics.mean(used)}


def at_size(rig: Rig, nodes: int) -> dict[str, list[Sample]]:
    rows = rig.size(100_000, smoke=1000)
    results: dict[str, list[Sample]] = {title: [] for title in TRAFFIC}
    with rig.connected(nodes) as (cluster, client):
        client.run("create", rows, SCALE_TABLETS, "free")
        before = cpu_of_each(cluster.nodes)
        load = client.run("load-batched")
        load["seconds"] += client.run("flush")["seconds"]
        results[LOAD] = [with_cost(load, cpu_since(before, cluster.nodes))]
        client.run("verify")  # Fills the caches.
        before, quiet = cpu_of_each(cluster.nodes), 0.3 if rig.smoke else 3.0
        time.sleep(quiet)
        results["idle"] = [{"share": statistics.mean(cpu_since(before, cluster.nodes)) / quiet}]
        for title, traffic in TRAFFIC.items():
            for _round in range(rig.size(3, smoke=1)):
                before = cpu_of_each(cluster.nodes)
                client.run("start", traffic.kind, traffic.threads, traffic.offered(nodes), rows)
                time.sleep(0.3 if rig.smoke else 1.5)
                sample = without_failures(client.run("stop"))
                results[title].append(with_cost(sample, cpu_since(before, cluster.nodes)))
    return results


def scale(rig: Rig) -> str:
    sizes = {nodes: at_size(rig, nodes) for nodes in ((1, 2) if rig.smoke else (1, 2, 4, 8))}
    rows = []
    for title in [*TRAFFIC, LOAD]:
        medians = {n: median(runs[title], lambda s: s["micros"]) for n, runs in sizes.items()}
        for nodes, sample in medians.items():
            offered = TRAFFIC[title].offered(nodes) if title in TRAFFIC else 0
            rise = sample["micros"] / medians[1]["micros"] - 1
            kept_up = rate(sample) >= 0.95 * offered
            rows.append(
                [
                    title,
                    str(nodes),
                    f"{rate(sample):,.0f}" + ("" if kept_up else f" **of {offered:,}**"),
                    f"{sample['micros']:,.1f}",
                    f"{rise:+.0%} {verdict(rise < MAX_RISE)}" * (nodes > 1),
                    f"{sample['share']:.2f}x {verdict(sample['share'] <= MAX_SHARE)}" * (nodes > 1),
                ]
            )
    header = ["Call", "Nodes", "Calls/s", "Nodes' µs per call", f"Rise (under {MAX_RISE:.0%})"]
    idle = ", ".join(f"{runs['idle'][0]['share']:.1%} with {n}" for n, runs in sizes.items())
    return (
        "### Scaling out\n\n"
        f"Calls at a fixed rate, uniform over {SCALE_TABLETS} tablets on {STORES[rig.store]}. "
        "All CPU of all nodes counts, heartbeats included.\n"
        f"An idle node takes this much of a core: {idle}.\n"
        "The load is a fixed number of rows through a `BufferedWriter`, and their flush.\n\n"
    ) + table([*header, f"Largest share ({MAX_SHARE}x)"], rows)


def batched(rig: Rig) -> str:
    rows, tablets, nodes = rig.size(200_000, smoke=2000), 6, 3
    embedded: list[Sample] = []
    clustered: list[Sample] = []

    def load(client: Client) -> Sample:
        client.run("create", rows, tablets, "fixed")
        steps = [client.run("load-batched"), client.run("flush")]
        return {
            "seconds": sum(step["seconds"] for step in steps),
            "client": sum(step["cpu_seconds"] for step in steps),
        }

    with (
        rig.folder() as folder,
        rig.client("open", folder) as local,
        rig.connected(nodes, "minio") as (cluster, remote),
    ):
        for _round in range(1 + rig.size(3, smoke=1)):
            embedded.append(load(local))
            before, store = cpu_of_each(cluster.nodes), cpu_of(cluster.store.server.process)
            clustered.append(load(remote))
            clustered[-1]["nodes"] = sum(cpu_since(before, cluster.nodes))
            clustered[-1]["store"] = cpu_of(cluster.store.server.process) - store
        for client in (local, remote):
            client.run("verify")
    # The first round pays for the processes' first touch of their memory.
    del embedded[0], clustered[0]

    def own(sample: Sample) -> float:
        return sample["client"] + sample.get("nodes", 0)

    def line(title: str, sample: Sample) -> list[str]:
        cpu = [sample["client"], sample.get("nodes"), own(sample), sample.get("store")]
        micros = ["" if seconds is None else f"{seconds / rows * 1e6:.2f}" for seconds in cpu]
        return [title, f"{rows / sample['seconds']:,.0f}", *micros]

    alone, together = median(embedded, own), median(clustered, own)
    ratio = own(together) / own(alone)
    header = ["Where", "Rows/s", "Program", "Nodes", "Stele's own", "MinIO"]
    return (
        "### Batched writes\n\n"
        f"{rows:,} rows of {ROW_BYTES:,} bytes go through a `BufferedWriter`, synced, into "
        f"{tablets} tablets, and are flushed.\n"
        "µs of CPU for each row, after one such load to warm up.\n\n"
    ) + table(
        [*header, f"vs embedded ({MAX_ROW_RATIO}x)"],
        [
            [*line("Embedded", alone), ""],
            [
                *line(f"{nodes} nodes on MinIO", together),
                f"{ratio:.2f}x {verdict(ratio <= MAX_ROW_RATIO)}",
            ],
        ],
    )


def on_store(rig: Rig, store: str) -> list[list[str]]:
    rows, seconds = 10_000, 0.2 if rig.smoke else 4.0
    loads = {"Put, 1 writer": ("put", 1), "Hot counter, 1 writer": ("increment", 1)}
    loads[f"Hot counter, {COUNTER_THREADS} writers"] = ("increment", COUNTER_THREADS)
    requests: list[str] = []

    def drive(kind: str, threads: int, length: float) -> Sample:
        client.run("start", kind, threads, 0, rows)
        time.sleep(length)
        return without_failures(client.run("stop"))

    def count(exchange: Any) -> None:
        status, headers, body = exchange.forward(port)
        # A node follows a redirect to a DataNode by itself.
        requests.extend([exchange.command] * (2 if status == 307 else 1))
        exchange.answer(status, headers, body)

    lines = []
    with rig.connected(1, store) as (cluster, client):
        client.run("create", rows, 1, "fixed")
        drive("put", 1, seconds)  # The JVM needs this long to warm up.
        for title, load in loads.items():
            sample = drive(*load, seconds)
            figures = [f"{rate(sample):,.0f}", f"{sample['p50_ms']:.2f}", f"{sample['p99_ms']:.2f}"]
            lines.append([STORES[store], title, *figures, ""])
        if store == "directory":
            return lines
        # Counting takes a proxy, which would spoil the times.
        port = cluster.store.port if store == "minio" else cluster.store.server.name_nodes[1]
        with Proxy(count) as proxy:
            [counted] = cluster.add_nodes(1, store_endpoint=f"127.0.0.1:{proxy.server_port}")
            client.run("gather", counted.address)
            drive("put", 1, 0.1)
            for line, load in zip(lines, loads.values(), strict=True):
                requests.clear()
                calls = drive(*load, seconds / 2)["ops"]
                line[-1] = f"{len(requests) / calls:.2f}"
            counted.terminate()
    return lines


def latency(rig: Rig) -> str:
    rows = []
    for store in STORES:
        progress(f"latency on {STORES[store]}")
        rows += on_store(rig, store)
    return (
        "### A single write\n\n"
        f"One node. A put is a row of {ROW_BYTES:,} bytes, and each call waits for its sync.\n\n"
    ) + table(["Store", "Call", "Calls/s", "p50 ms", "p99 ms", "Store requests per call"], rows)
