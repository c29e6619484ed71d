"""What transactions cost: beside the same calls without one, as nodes are added, and in a crowd."""

from collections.abc import Iterator
from contextlib import contextmanager

from cluster_rig import STORES, Client, Cluster, Rig, cpu_of_each, cpu_since, servers
from harness import Sample, median, progress, rate, start, table, verdict

PROGRAM = "txn_bench"
TARGETS = {"tablet": 0.8, "nodes": 0.35}
MAX_RISE = 0.2
ACCOUNTS = 96_000
TABLETS = 24
NODES = 3
THREADS = 16
CALLS = {"single": "2 gets, 2 puts", "batched": "1 get and 1 write of both"}
# Transfers a second: few enough that eight nodes and their store fit on two cores.
RATE_PER_NODE = 25


@contextmanager
def on_cluster(rig: Rig, nodes: int) -> Iterator[tuple[Cluster, Client]]:
    with rig.connected(nodes, program=PROGRAM) as (cluster, client):
        yield cluster, client
        client.run("verify")


def open_accounts(rig: Rig, client: Client, accounts: int = ACCOUNTS) -> None:
    client.run("create", min(accounts, rig.size(accounts, smoke=2400)), TABLETS)


def seconds(rig: Rig, full: float) -> float:
    return 0.05 if rig.smoke else full


def compare(rig: Rig, client: Client, where: str, pairs: str) -> list[list[str]]:
    """The two take turns, and the turn with the median ratio counts."""
    progress(f"transfers: {where}")
    lines = []
    for calls, title in CALLS.items():
        turns: list[Sample] = []
        for _turn in range(rig.size(3, smoke=1)):
            plain, transaction = (
                client.run("run", mode, calls, pairs, THREADS, seconds(rig, 1), 0)
                for mode in ("plain", "transaction")
            )
            turns.append({**transaction, "share": rate(transaction) / rate(plain)})
        turn = median(turns, lambda sample: sample["share"])
        lines.append(
            [
                where,
                title,
                f"{rate(turn) / turn['share']:,.0f}",
                f"{rate(turn):,.0f}",
                f"{turn['attempts'] - turn['ops']:.0f}",
                f"{turn['share']:.0%}",
                f"{TARGETS[pairs]:.0%} {verdict(turn['share'] >= TARGETS[pairs])}",
            ]
        )
    return lines


def transfers(rig: Rig) -> str:
    lines = []
    with rig.folder() as folder, rig.client("open", folder, program=PROGRAM) as client:
        open_accounts(rig, client)
        lines += compare(rig, client, "One tablet, embedded", "tablet")
        client.run("verify")
    with (
        rig.folder() as folder,
        start(servers.STELE, "serve", f"--data={folder}", "--port=0", server=True) as server,
    ):
        address = server.read_address()
        with rig.client("connect", address, program=PROGRAM) as client:
            open_accounts(rig, client)
            lines += compare(rig, client, "One tablet, a server", "tablet")
            client.run("verify")
    with on_cluster(rig, NODES) as (_cluster, client):
        open_accounts(rig, client)
        lines += compare(rig, client, f"One tablet, {NODES} nodes", "tablet")
        lines += compare(rig, client, f"Two of {NODES} nodes", "nodes")
    header = ["Rows", "Calls", "Plain/s", "Transactions/s", "Aborts", "Share", "Target"]
    return (
        "### A transfer\n\n"
        f"{THREADS} threads, each with accounts of its own. Every write is synced. "
        f"The cluster is on {STORES[rig.store]}.\n\n"
    ) + table(header, lines)


def scale(rig: Rig) -> str:
    loads = {"Same rate per node": True, "Same total": False}
    sizes = (2,) if rig.smoke else (2, 4, 8)
    costs: dict[str, dict[int, Sample]] = {title: {} for title in loads}
    for nodes in sizes:
        progress(f"transactions on {nodes} nodes")
        with on_cluster(rig, nodes) as (cluster, client):
            open_accounts(rig, client)
            for title, grows in loads.items():
                offered = RATE_PER_NODE * (nodes if grows else max(sizes))
                samples = []
                for _round in range(rig.size(3, smoke=1)):
                    before = cpu_of_each(cluster.nodes)
                    words = ["transaction", "single", "nodes", THREADS, seconds(rig, 2), offered]
                    sample = client.run("run", *words)
                    sample["nodes"] = sum(cpu_since(before, cluster.nodes)) / sample["ops"] * 1e6
                    sample["client"] = sample["cpu_seconds"] / sample["ops"] * 1e6
                    samples.append({**sample, "all": sample["nodes"] + sample["client"]})
                costs[title][nodes] = median(samples, lambda sample: sample["all"])
    lines = []
    for title, by_size in costs.items():
        for nodes, cost in by_size.items():
            rise = cost["all"] / by_size[sizes[0]]["all"] - 1
            figures = [f"{figure:,.0f}" for figure in (rate(cost), cost["nodes"], cost["client"])]
            judged = f"{rise:+.0%} {verdict(rise < MAX_RISE)}" * (nodes > sizes[0])
            lines.append([title, str(nodes), *figures, judged])
    header = ["Load", "Nodes", "Transfers/s", "Nodes' µs", "Client's µs"]
    return (
        "### Transactions as a cluster grows\n\n"
        f"Transfers between two nodes at a fixed rate, on {STORES[rig.store]}. "
        "All CPU of all nodes counts, heartbeats included.\n\n"
    ) + table([*header, f"Rise (under {MAX_RISE:.0%})"], lines)


def contention(rig: Rig) -> str:
    lines = []
    with on_cluster(rig, NODES) as (_cluster, client):
        for accounts in (960,) if rig.smoke else (960, ACCOUNTS):
            open_accounts(rig, client, accounts)
            for threads in (THREADS,) if rig.smoke else (1, 4, THREADS, 64):
                words = ["transaction", "single", "zipfian", threads, seconds(rig, 2), 0]
                sample = client.run("run", *words)
                aborted = 1 - sample["ops"] / sample["attempts"]
                lines.append(
                    [f"{accounts:,}", str(threads), f"{rate(sample):,.0f}", f"{aborted:.1%}"]
                )
            client.run("verify")
    return (
        "### Contention\n\n"
        f"Both accounts of a transfer are Zipfian with exponent 0.99, on {NODES} nodes on "
        f"{STORES[rig.store]}. `Transact` retries each until it commits.\n\n"
    ) + table(["Accounts", "Threads", "Commits/s", "Attempts that abort"], lines)
