"""Measures value and spatial indexes, and prints the results in Markdown."""

import argparse
import json
import time
from pathlib import Path

import index_costs
import index_postgis
import index_remote
import index_sweeps
from cluster_rig import Missing, servers
from harness import machine, progress
from index_rig import PLACES, IndexRig

BUILD = servers.STELE.parent
PARTS = {
    "postgis": index_postgis.beside_postgis,
    "lookup": index_costs.lookup,
    "writes": index_costs.writes,
    "synced-writes": index_costs.synced_writes,
    "remote": index_remote.remote,
    "memory": index_costs.memory,
    "node-size": index_sweeps.node_size,
    "cache-share": index_sweeps.cache_share,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--part", nargs="+", choices=list(PARTS), default=list(PARTS))
    add("--rounds", type=int, default=3, help="how many rounds to take the median of")
    add("--scale", type=float, default=1.0, help="a factor for the number of rows")
    add("--tablets", type=int, help="for tables of segments (default: as an import would make)")
    add("--store", nargs="+", choices=list(PLACES), help="for remote and node-size")
    add("--clustered", action="store_true", help="have PostGIS sort its table by place")
    add("--smoke", action="store_true", help="a tiny run that only shows that all of it works")
    add("--data", type=Path, default=BUILD / "bench/data", help="a folder on the disk to measure")
    args = parser.parse_args()
    if args.smoke:
        args.scale, args.rounds = 0.002, 1
    if args.scale <= 0 or args.rounds <= 0 or (args.tablets is not None and args.tablets <= 0):
        parser.error("--scale, --rounds and --tablets must be positive")
    results = BUILD / "bench/indexes"
    for folder in (args.data, results):
        folder.mkdir(parents=True, exist_ok=True)

    heading = machine() + "A smoke run: its figures mean nothing.\n" * args.smoke
    print(heading, flush=True)
    for part in args.part:
        started = time.monotonic()
        rig = IndexRig(
            args.data.resolve(),
            args.smoke,
            scale=args.scale,
            rounds=args.rounds,
            tablets=args.tablets,
            places=args.store or [],
            clustered=args.clustered,
            chart=results / f"{part}.svg",
        )
        try:
            section = PARTS[part](rig)
        except Missing as missing:
            raise SystemExit(f"cannot run {part}: {missing}") from None
        # Each part has its own files, so that to run one again loses no other.
        (results / f"{part}.json").write_text(json.dumps(rig.samples, indent=1) + "\n")
        (results / f"{part}.md").write_text(f"{heading}\n{section}")
        print(section, flush=True)
        progress(f"{part} took {time.monotonic() - started:.0f} s")
    progress(f"The tables, the client's samples and the charts are in {results}.")


if __name__ == "__main__":
    main()
