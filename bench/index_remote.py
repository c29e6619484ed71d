"""What spatial queries read of a remote store.

Table::Explain counts the reads that miss the cache in memory, and with no disk cache those are
requests to the store. Its time leaves out the return of rows. Small queries stay cold by not
filling the cache. Before each window the node restarts, and the warm run repeats the cold one. The
store's own caches are warm. It shares the cores, so reads that run at once gain little.
"""

from typing import Any

from cluster_rig import Client, Cluster, Node, Proxy
from harness import Sample, progress, table, verdict
from index_rig import PLACES, SEGMENTS, TITLES, IndexRig, each, layout, same_answers

MAX_READS_PER_FILE = 2
SMALL_QUERIES = {"point-hit": 200, "point-miss": 200, "nearest": 30}
WINDOWS = {"window-0.002": 9, "window-0.02": 5, "window-0.2": 3, "window-1": 3, "window-4": 3}
SCANNED = "window-0.2"


def make_cold(client: Client, node: Node) -> None:
    """Restarts the node, and has it cache the inner nodes and no more. A move would warm it."""
    node.terminate()
    node.start()
    client.run("query", "point-hit", 0, 1, "explain", "uncached")


def total(samples: list[Sample]) -> Sample:
    return {key: sum(sample[key] for sample in samples) for key in samples[0]}


def small_queries(rig: IndexRig, client: Client, kind: str) -> list[str]:
    sample = client.run("query", kind, 1, rig.queries(SMALL_QUERIES[kind]), "explain", "uncached")
    if sample["rows"] and kind != "point-miss" and sample["reads_per_file_p0"] == 0:
        raise SystemExit("a query found a row and read no leaf, so the leaves were not cold")
    reads = sample["reads_per_file_p50"]
    return [
        TITLES[kind],
        f"{reads:g}" + f" {verdict(reads <= MAX_READS_PER_FILE)}" * kind.startswith("point"),
        f"{sample['reads_per_file_p90']:g}",
        f"{sample['reads_per_file_p100']:g}",
        f"{each(sample, 'data_reads'):.1f}",
        f"{each(sample, 'seconds') * 1000:.2f}",
    ]


def cold_and_warm(client: Client, node: Node, kind: str, count: int, *how: str) -> list[str]:
    colds, warms = [], []
    for number in range(count):
        make_cold(client, node)
        ask = ("query", kind, number, 1, "explain")
        colds.append(client.run(*ask, *how))
        warms.append(client.run(*ask, *how))
        same_answers(kind, [colds[-1], warms[-1], *([client.run(*ask)] if how else [])])
    cold, warm = total(colds), total(warms)
    if cold["rows"] and not cold["data_reads"]:
        raise SystemExit("a query found a row and read none, so the rows were not cold")
    line = [f"{each(cold, 'rows'):,.0f}", f"{each(cold, 'seconds') * 1000:,.1f}"]
    for part in ("index", "data"):
        fetched, used = (each(cold, f"{part}_{what}") / 1000 for what in ("bytes", "used_bytes"))
        line += [f"{each(cold, f'{part}_reads'):,.1f}", f"{fetched:,.0f}", f"{used:,.0f}"]
    reads = each(warm, "index_reads", "data_reads")
    return [*line, f"{each(warm, 'seconds') * 1000:,.2f}", f"{reads:,.1f}"]


def check_explain(cluster: Cluster, client: Client) -> str:
    """Counts what MinIO serves of cell files. That takes a proxy, which would spoil the times."""
    served: list[int] = []

    def count(exchange: Any) -> None:
        status, headers, body = exchange.forward(cluster.store.port)
        if exchange.command == "GET" and exchange.path.endswith(".cell"):
            served.append(len(body))
        exchange.answer(status, headers, body)

    with Proxy(count) as proxy:
        [node] = cluster.nodes
        node.environment |= cluster.store.environment(f"127.0.0.1:{proxy.server_port}")
        make_cold(client, node)
        served.clear()
        kinds = ["point-hit", "nearest", "window-0.002"]
        told = total([client.run("query", kind, 1, 3, "explain") for kind in kinds])
        actual = len(served), sum(served)
        node.kill()
    explained = told["index_reads"] + told["data_reads"], told["index_bytes"] + told["data_bytes"]
    return (
        f"For {told['ops']} cold queries, Explain counted {explained[0]:,} reads of "
        f"{explained[1]:,} bytes, and MinIO served {actual[0]:,} of {actual[1]:,}: "
        f"{'the same' if explained == actual else '**not the same**'}.\n"
    )


def remote(rig: IndexRig) -> str:
    rows = rig.rows(SEGMENTS)
    stores = [place for place in rig.places if place != "direct"]
    small, windows, checked = [], [], ""
    for store in stores or (["minio"] if rig.smoke else ["minio", "hdfs"]):
        with rig.on_store(store) as (cluster, client):
            sizes = rig.index_roads(client, rows)
            [node] = cluster.nodes
            make_cold(client, node)
            progress(f"querying on {PLACES[store]}")
            # The store's own caches, and its JIT compiler if it has one.
            client.run("query", "point-hit", 1, rig.queries(200), "explain", "uncached")
            small += [[PLACES[store], *small_queries(rig, client, kind)] for kind in SMALL_QUERIES]
            for kind, count in WINDOWS.items():
                line = cold_and_warm(client, node, kind, rig.size(count, 1))
                windows.append([PLACES[store], TITLES[kind], *line])
            line = cold_and_warm(client, node, SCANNED, rig.size(WINDOWS[SCANNED], 1), "scan")
            windows.append([PLACES[store], f"{TITLES[SCANNED]}, by a scan", *line])
            if store == "minio":
                checked = "\n" + check_explain(cluster, client)
    per_file = [f"Index reads per file, median ({MAX_READS_PER_FILE})", "90th percentile", "Most"]
    cold = ["Cold ms", "Index reads", "KB fetched", "KB used", "Row reads", "KB fetched", "KB used"]
    return (
        "### Indexes on a remote store\n\n"
        f"{rows:,} segments in {layout(sizes)}, with no disk cache. A cold query finds the inner "
        "nodes cached, and no leaf or row. Figures are means for a query, unless they say.\n\n"
        + table(["Store", "Cold query", *per_file, "Row reads", "ms"], small)
        + "\n"
        + table(["Store", "Query", "Rows", *cold, "Warm ms", "Warm reads"], windows)
        + checked
    )
