"""What a client notices when nodes die or restart, and when tablets split and move."""

import bisect
import itertools
import random
import statistics
import time
from collections import Counter

from cluster_rig import STORES, Cluster, Node, Rig, without_failures
from harness import ROW_BYTES, progress, rate, table, verdict

FAILOVER_SECONDS = {50: 4, 200: 6}  # By megabytes unflushed.
FAILOVER_MEMORY = "2G"  # With the default, a node flushes before it holds 200 MB.
VICTIM_TABLETS = 8
MAX_STALL_MS = 200
MAX_SHARE = 1.25
# Gets and puts by turns, well below what the cluster can do.
STEADY_THREADS, STEADY_RATE = 8, 400
HOT_NODES, HOT_TABLETS, HOT_RATE = 4, 8, 4000


def rows_in(rig: Rig, megabytes: int) -> int:
    return rig.size(megabytes * 10**6 // ROW_BYTES, smoke=1000)


def log_objects(cluster: Cluster, rig: Rig) -> int:
    """How many the longest log has had. Each is named after its number, or after those it rolls."""
    if rig.store == "hdfs":
        return 0
    root = cluster.store.server.data / "bucket" if rig.store == "minio" else cluster.store.folder
    names = (path.name for path in (root / cluster.name).glob("logs/*/*"))
    return max(int(name.rpartition("-")[2]) for name in names) + 1


def wait_until_unflushed(cluster: Cluster, victim: Node, size: int) -> None:
    """Proves that the victim holds all of the table, and none of it in files."""
    cluster.wait_for(
        lambda status: any(
            node["address"] == victim.address and node["unflushed_bytes"] >= size
            for node in status["nodes"]
        ),
        timeout=10,
    )
    tablets = cluster.tablets("t0")
    if any(tablet["node"] != victim.address or tablet["files"] for tablet in tablets):
        raise SystemExit(f"some of the table has been flushed or moved: {tablets}")


def one_failover(rig: Rig, megabytes: int, tiny: bool, of_master: bool) -> list[str]:
    rows = rows_in(rig, megabytes)
    with rig.connected(nodes=3, memory=FAILOVER_MEMORY) as (cluster, client):
        master = cluster.master()
        victim = next(node for node in cluster.nodes if (node is master) == of_master)
        client.run("create", rows, VICTIM_TABLETS, "fixed")
        client.run("gather", victim.address)
        client.run(f"load-tiny {rig.writers}" if tiny else "load-batched")
        objects = log_objects(cluster, rig)
        wait_until_unflushed(cluster, victim, rows * ROW_BYTES)
        if cluster.master() is not master:
            raise SystemExit("the master lost its lease during the load")
        # The wait above ends just after a heartbeat.
        time.sleep(random.random() * 0.4)
        killed = time.monotonic()
        victim.kill()
        client.run("probe")
        seconds = time.monotonic() - killed
        client.run("verify")
    target = FAILOVER_SECONDS[megabytes]
    return [
        "Master" if of_master else "Node",
        f"{rows * ROW_BYTES / 1e6:.0f}",
        "a row a call" if tiny else "in batches",
        f"{objects:,}" if objects else "",
        f"{seconds:.2f}",
        f"{target} {verdict(seconds <= target)}",
    ]


def failover(rig: Rig) -> str:
    cases = list(itertools.product(rig.unflushed, (False, True), (False, True)))
    rows = []
    for case in [(50, True, True)] if rig.smoke else cases:
        rows.append(one_failover(rig, *case))
        progress(", ".join(rows[-1]))
    header = ["Victim", "MB unflushed", "Written", "Log objects", "Seconds", "Target"]
    return (
        "### Failover\n\n"
        f"Three nodes with `--memory {FAILOVER_MEMORY}` on {STORES[rig.store]}.\n"
        "From `kill -9` until a client has read and written "
        f"a row in each of the victim's {VICTIM_TABLETS} tablets.\n"
        f"A scan then checks every row. Single rows come from {rig.writers} writers.\n\n"
    ) + table(header, rows)


def stall(rig: Rig) -> str:
    rows, rounds = rows_in(rig, 50), rig.size(5, smoke=1)
    longest: dict[str, list[float]] = {"Nothing": [], "Split": [], "Move": []}
    with rig.connected(nodes=3) as (cluster, client):
        for number, change in enumerate(list(longest) * rounds):
            client.run("create", rows, 1, "fixed")
            client.run("load-batched")
            [before] = cluster.tablets(f"t{number}")
            other = next(node for node in cluster.nodes if node.address != before["node"])
            client.run("start mixed", STEADY_THREADS, STEADY_RATE, rows)
            time.sleep(0.2)
            if change == "Split":
                client.run("split", rows // 2)
            elif change == "Move":
                client.run("move", 0, other.address)
            time.sleep(0.5)
            longest[change].append(without_failures(client.run("stop"))["max_ms"])
            owners = [tablet["node"] for tablet in cluster.tablets(f"t{number}")]
            if len(owners) != 1 + (change == "Split") or (change == "Move") != (
                other.address in owners
            ):
                raise SystemExit(f"after a {change}, the tablets are on {owners}")
            client.run("flush")
    return (
        "### Splits and moves\n\n"
        f"A tablet on {STORES[rig.store]} with {rows * ROW_BYTES / 1e6:.0f} MB unflushed gets "
        f"{STEADY_RATE} gets and puts a second. The slowest call in each of {rounds} rounds.\n\n"
    ) + table(
        ["Across", "Median ms", "Worst ms", "Target"],
        [
            [
                change,
                f"{statistics.median(millis):.0f}",
                f"{max(millis):.0f}",
                f"{MAX_STALL_MS} {verdict(max(millis) < MAX_STALL_MS)}" * (change != "Nothing"),
            ]
            for change, millis in longest.items()
        ],
    )


def restart(rig: Rig) -> str:
    rows = rows_in(rig, 50)
    with rig.connected(nodes=3) as (cluster, client):
        client.run("create", rows, 12, "free")
        client.run("load-batched")
        client.run("start mixed", STEADY_THREADS, STEADY_RATE, rows)
        for node in cluster.nodes:
            if node.terminate() != 0:
                raise SystemExit(f"{node} did not leave in good order")
            node.start()
            cluster.wait_for(
                lambda status: (
                    len(status["nodes"]) == len(cluster.nodes)
                    and all(member["tablets"] for member in status["nodes"])
                    and not status["unserved_tablets"]
                )
            )
        traffic = client.run("stop")
        client.run("verify")
    row = [
        f"{traffic['ops']:,.0f}",
        f"{traffic['seconds']:.1f}",
        f"{traffic['max_ms']:.0f}",
        f"{traffic['failures']:.0f} {verdict(traffic['failures'] == 0)}",
    ]
    return (
        "### A rolling restart\n\n"
        f"Each of three nodes on {STORES[rig.store]} gets SIGTERM and starts again, under "
        f"{STEADY_RATE} gets and puts a second.\n\n"
    ) + table(["Calls", "Seconds", "Slowest ms", "Failed (none)"], [row])


def hot(rig: Rig) -> str:
    rows, patience = rows_in(rig, 40), rig.size(90, smoke=1)
    hot_rows = rows // HOT_TABLETS
    keys = [f"{row * ((2**64 - 1) // rows):016x}" for row in range(hot_rows)]  # As Dataset::KeyOf.
    lines: list[list[str]] = []
    with rig.connected(HOT_NODES) as (cluster, client):
        client.run("create", rows, HOT_TABLETS, "free")
        client.run("load-batched")
        client.run("start get", 4, HOT_RATE, hot_rows)
        started = changed = time.monotonic()
        # It has come to rest when it has been even for longer than the balancer takes to act.
        even = False
        while (now := time.monotonic()) < (changed + 8 if even else started + patience):
            tablets = cluster.tablets("t0")
            starts = [tablet["start"] for tablet in tablets]
            places = [bisect.bisect(starts, key) - 1 for key in keys]
            held = Counter(tablets[place]["node"] for place in places)
            shares = [held[node.address] / hot_rows for node in cluster.nodes]
            even = max(shares) * HOT_NODES <= MAX_SHARE and min(shares) > 0
            line = [str(len(set(places))), *(f"{share:.0%}" for share in shares)]
            if not lines or line != lines[-1][1:]:
                lines.append([f"{now - started:.0f}", *line])
                changed = now
            if now > started + 2 * patience:
                raise SystemExit(f"the balancer never came to rest: {lines}")
            time.sleep(0.5)
        traffic = without_failures(client.run("stop"))
    return (
        "### A hot range\n\n"
        f"{rate(traffic):,.0f} gets a second go evenly to the rows of one tablet of {HOT_TABLETS}. "
        "The share of those rows on each node, whenever it changed.\n"
        f"Target, on every node and none with over {MAX_SHARE}x its share: {verdict(even)}.\n\n"
    ) + table(["Second", "Tablets", *(f"Node {n + 1}" for n in range(HOT_NODES))], lines)
