"""Spatial queries and the building of an index, beside PostGIS with GiST.

Both are on loopback TCP, and have read their table and index beforehand. The client uses libpq with
prepared statements and binary results. PostGIS runs ST_Intersects and `ORDER BY geom <-> $1 LIMIT
10`. Both return each hit's id and geometry, or count the hits. The count and a checksum must be
equal in every round; of rows that tie for tenth nearest, only the distance is compared.

With this work_mem, bitmaps stay exact, and with this random_page_cost and VACUUM, the planner knows
the data and that it is cached. No one plan suits both a point and a wide window. Without CLUSTER,
both have their rows in order of id; Stele's equivalent of it is a key that follows place.

The build is CREATE INDEX on the loaded table, against AlterTable and BuildIndexes on a loaded,
compacted one, which rewrites its rows too. Each is durable when it returns.
"""

import importlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cluster_rig import Client, servers
from harness import Sample, median, progress, table, verdict
from index_rig import (
    SEGMENTS,
    TITLES,
    IndexRig,
    each,
    layout,
    load_compacted,
    megabytes,
    micros,
    same_answers,
)

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/spatial"))
postgis_server: Any = importlib.import_module("postgis_server")

MIN_QUERY_RATIO = 2
MIN_BUILD_RATIO = 3
MEMORY = "2G"
SETTINGS = {
    # These two come to MEMORY.
    "shared_buffers": "1GB",
    "maintenance_work_mem": "1GB",
    "work_mem": "256MB",
    "effective_cache_size": "8GB",
    "random_page_cost": 1.1,
    # A new index is then synced, and not written to the log as well.
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "max_wal_size": "8GB",
    "checkpoint_timeout": "1h",
}
# Each kind of query gets the quickest: (plan_cache_mode, max_parallel_workers_per_gather, jit).
PLANS = {
    "generic": ("force_generic_plan", 0, "off"),
    "generic, parallel": ("force_generic_plan", 2, "off"),
    "custom": ("force_custom_plan", 0, "off"),
    "custom, parallel": ("force_custom_plan", 2, "off"),
    "custom, parallel, JIT": ("force_custom_plan", 2, "on"),
}
QUERIES_PER_ROUND = dict(zip(TITLES, [4000, 4000, 2000, 1500, 300, 40, 12, 4], strict=True))
COUNTED = [kind for kind in TITLES if kind.startswith("window")]
CREATE_INDEX = "CREATE INDEX roads_geom ON roads USING gist (geom)"


@contextmanager
def postgis_on_loopback(rig: IndexRig) -> Iterator[str]:
    """Gives libpq's words for it."""
    port = servers.steady_port()
    with postgis_server.PostGis(SETTINGS, None if rig.smoke else rig.data, port):
        yield f"hostaddr=127.0.0.1 port={port} user=postgres dbname=postgres sslmode=disable"


def build_in_stele(rig: IndexRig, client: Client, rows: int) -> Sample:
    """On a new table, since files keep an index that is dropped until they are rewritten."""
    client.run("drop")
    rig.create_roads(client, rows)
    load_compacted(client, "wkb")
    before = client.run("sizes")["bytes"]
    os.sync()
    built = client.run("index", "spatial")
    return built | {"table_bytes": before, "index_bytes": client.run("sizes")["bytes"] - before}


def build_in_postgis(client: Client) -> Sample:
    client.run("sql", "DROP INDEX IF EXISTS roads_geom; CHECKPOINT; SELECT pg_prewarm('roads')")
    os.sync()
    return client.run("sql", CREATE_INDEX) | {
        "table_bytes": client.run("sql", "SELECT pg_table_size('roads')")["result"],
        "index_bytes": client.run("sql", "SELECT pg_table_size('roads_geom')")["result"],
    }


def builds(rig: IndexRig, client: Client, rows: int) -> str:
    samples: dict[str, list[Sample]] = defaultdict(list)
    for name in rig.turns(["Stele", "PostGIS"]):
        progress(f"building the index in {name}")
        is_stele = name == "Stele"
        samples[name] += [
            build_in_stele(rig, client, rows) if is_stele else build_in_postgis(client)
        ]
    ratio = micros(samples["PostGIS"]) / micros(samples["Stele"])
    lines = []
    for name, runs in samples.items():
        sample = median(runs, lambda run: run["seconds"])
        lines.append(
            [
                name,
                f"{micros(runs) * rows / 1e6:.2f}",
                ", ".join(f"{run['seconds']:.2f}" for run in runs),
                megabytes(sample["table_bytes"]),
                megabytes(sample["index_bytes"]),
                f"{ratio:.2f}x {verdict(ratio >= MIN_BUILD_RATIO)}" if name == "Stele" else "",
            ]
        )
    header = ["Building the index", "Seconds", "Each time", "Table MB", "Index MB"]
    return table([*header, f"Ratio ({MIN_BUILD_RATIO}x)"], lines)


def use_quickest_plan(client: Client, kind: str, count: int, manner: list[str]) -> str:
    """Tries each on the first of the queries, and at greater length those that come close."""

    def use(plan: str) -> None:
        sql = "SET plan_cache_mode = {}; SET max_parallel_workers_per_gather = {}; SET jit = {}"
        client.run("sql", sql.format(*PLANS[plan]))

    def trial(plans: list[str], queries: int) -> dict[str, float]:
        seconds = {}
        for plan in plans:
            use(plan)
            seconds[plan] = client.run("query", kind, 0, queries, "postgis", *manner)["seconds"]
        return seconds

    few = min(count // 10 + 1, 20)
    trial(["generic"], few)  # To warm up.
    seconds = trial(list(PLANS), few)
    close = [plan for plan in PLANS if seconds[plan] < 2 * min(seconds.values())]
    seconds = trial(close, count // 4 + 1)
    use(quickest := min(close, key=lambda plan: seconds[plan]))
    return quickest


def race(rig: IndexRig, client: Client, kind: str, manner: list[str]) -> list[str]:
    count = rig.queries(QUERIES_PER_ROUND[kind])
    title = TITLES[kind] + ", counted" * bool(manner)
    progress(title)
    plan = use_quickest_plan(client, kind, count, manner)
    client.run("query", kind, 0, count // 4 + 1, *manner)
    stele: list[Sample] = []
    postgis: list[Sample] = []
    for samples, words in rig.turns([(stele, manner), (postgis, [*manner, "postgis"])]):
        samples.append(client.run("query", kind, 0, count, *words))
    same_answers(title, stele + postgis)
    ratio = micros(postgis) / micros(stele)
    return [
        title,
        f"{each(stele[0], 'rows'):,.1f}",
        f"{micros(stele):,.1f}",
        f"{micros(postgis):,.1f}",
        plan,
        f"{ratio:.2f}x {verdict(ratio >= MIN_QUERY_RATIO)}",
    ]


def beside_postgis(rig: IndexRig) -> str:
    rows = rig.rows(SEGMENTS)
    with (
        rig.folder() as folder,
        postgis_on_loopback(rig) as connection,
        rig.served(folder, f"--memory={MEMORY}") as (_, client),
    ):
        progress(f"loading {rows:,} segments into PostGIS")
        rig.create_roads(client, rows)
        client.run("postgis", connection)
        client.run("sql", "CREATE EXTENSION pg_prewarm")
        client.run("sql", "CREATE TABLE roads (id bigint NOT NULL, geom geometry(LineString))")
        client.run("copy")
        client.run("sql", "VACUUM (FREEZE, ANALYZE) roads")
        building = builds(rig, client, rows)
        if rig.clustered:
            client.run("sql", "CLUSTER roads USING roads_geom")
            client.run("sql", "VACUUM (FREEZE, ANALYZE) roads")

        client.run("sql", "CHECKPOINT; SELECT pg_prewarm('roads') + pg_prewarm('roads_geom')")
        client.run("cache")
        client.run("query", "window-100", 0, 1, "count", "forced")
        os.sync()
        lines = [race(rig, client, kind, []) for kind in TITLES]
        lines += [race(rig, client, kind, ["count"]) for kind in COUNTED]
        sizes = client.run("sizes")
    header = ["Query", "Rows", "Stele µs", "PostGIS µs", "Planning", f"Ratio ({MIN_QUERY_RATIO}x)"]
    return (
        "### Beside PostGIS\n\n"
        f"{rows:,} segments, which Stele has in {layout(sizes)}"
        f"{', and PostGIS in order of place' * rig.clustered}. The answers were equal.\n\n"
        f"{table(header, lines)}\n{building}"
    )
