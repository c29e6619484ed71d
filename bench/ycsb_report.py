"""Prints YCSB's saved results in Markdown, and plots latency against throughput."""

import argparse
import json
from pathlib import Path
from typing import Any

from charts import chart
from harness import MIB, rate, table, verdict
from ycsb_workloads import BESIDE_MARIADB, WORKLOADS

MAX_CPU_RATIO = 0.1
MAX_MEMORY_RATIO = 0.25
NAMES = {"hbase": "HBase", "stele": "Stele", "cluster": "Stele on HDFS", "mariadb": "MariaDB"}
HELPERS = ["DataNode", "NameNode", "etcd"]
# YCSB's names for a workload's reads and writes. Of each list, the first that occurs counts.
OPERATIONS = {
    "Read": ["READ", "SCAN", "MULTI-GET"],
    "Write": ["READ-MODIFY-WRITE", "UPDATE", "INSERT"],
}
PANELS = [("a", "Read", "A: reads"), ("a", "Write", "A: updates"), ("c", "Read", "C: reads")]

# Parts of what ycsb.json holds.
Results = dict[str, Any]
Phase = dict[str, Any]


def latency_ms(phase: Phase, kind: str, percentile: int) -> float | None:
    keys = [f"{name} {percentile}thPercentileLatency(us)" for name in OPERATIONS[kind]]
    return next((phase[key] / 1000 for key in keys if key in phase), None)


def micros(phase: Phase, process: str) -> float:
    return float(phase["cpu"][process] / phase["ops"] * 1e6)


def server_micros(phase: Phase) -> float:
    return sum(micros(phase, name) for name in phase["cpu"] if name not in ("Client", "JIT"))


def phases(subjects: Results, workload: str) -> dict[str, Phase]:
    return {
        name: subjects[name]["workloads"][workload]
        for name in NAMES
        if workload in subjects.get(name, {}).get("workloads", {})
    }


def has_latency(workload: str) -> bool:
    """A buffered insert returns before it is sent."""
    return workload != "load-buffered"


def figures(subjects: Results) -> str:
    rows = []
    for workload, mix in WORKLOADS.items():
        for place, (name, phase) in enumerate(phases(subjects, workload).items()):
            row = ["" if place else mix.title, NAMES[name], f"{rate(phase):,.0f}"]
            for kind in OPERATIONS:
                p50, p99 = (latency_ms(phase, kind, percentile) for percentile in (50, 99))
                row.append(f"{p50:.2f} / {p99:.2f}" if p99 and has_latency(workload) else "")
            row.append(f"{server_micros(phase):,.1f}")
            for process in [*HELPERS, "Client", "JIT"]:
                row.append(f"{micros(phase, process):,.1f}" if process in phase["cpu"] else "")
            rows.append(row)
    header = ["Workload", "Subject", "Ops/s", "Read ms", "Write ms", "Server µs"]
    return (
        "Latencies are p50 / p99. CPU is for each operation, and a multi-get or a scan is one.\n"
        "The server's includes the three columns after it, but not the client's or the JIT's.\n\n"
    ) + table([*header, *HELPERS, "Client", "JIT"], rows)


def ratios(workload: str, ours: Phase, theirs: Phase) -> list[float | None]:
    """Of server CPU, throughput and p99. The last is the worse of the reads' and the writes'."""
    p99 = [
        our / their
        for kind in OPERATIONS
        if (our := latency_ms(ours, kind, 99)) and (their := latency_ms(theirs, kind, 99))
    ]
    return [
        server_micros(ours) / server_micros(theirs),
        rate(ours) / rate(theirs),
        max(p99) if p99 and has_latency(workload) else None,
    ]


def comparison(subjects: Results, subject: str, peer: str, targets: list[str]) -> str:
    """`targets` has one for each ratio, such as "over 1", or nothing."""
    rows = []
    for workload in BESIDE_MARIADB if peer == "mariadb" else WORKLOADS:
        found = phases(subjects, workload)
        if subject in found and peer in found:
            cells = map(judged, ratios(workload, found[subject], found[peer]), targets)
            rows.append([WORKLOADS[workload].title, *cells])
    titles = zip(["Server CPU", "Throughput", "p99"], targets, strict=True)
    header = ["Workload", *(f"{title} ({aim}x)" if aim else title for title, aim in titles)]
    title = f"#### {NAMES[subject]} as a multiple of {NAMES[peer]}\n\n"
    return title + table(header, rows) if rows else ""


def judged(ratio: float | None, target: str) -> str:
    if ratio is None or not target:
        return "" if ratio is None else f"{ratio:.2f}x"
    relation, _, number = target.rpartition(" ")
    bound = float(number)
    met = {"at most": ratio <= bound, "under": ratio < bound, "over": ratio > bound}[relation]
    return f"{ratio:.2f}x {verdict(met)}"


def memory_mib(subject: Results) -> list[float]:
    """Resident, cached, outside the cache, and that less the free space of JVMs' heaps."""
    resident, cached, free = (
        sum(process.get(key, 0) for process in subject["memory"].values()) / MIB
        for key in ("resident", "cached", "free_heap")
    )
    return [resident, cached, resident - cached, resident - cached - free]


def memory(subjects: Results) -> str:
    sizes = {name: memory_mib(subjects[name]) for name in NAMES if name in subjects}
    rows = [[NAMES[name], *(f"{size:,.0f}" for size in sizes[name])] for name in sizes]
    if "hbase" in sizes and "stele" in sizes:
        target = f"at most {MAX_MEMORY_RATIO}"
        cells = [judged(sizes["stele"][i] / sizes["hbase"][i], target) for i in (2, 3)]
        rows.append([f"Stele to HBase ({target}x)", "", "", *cells])
    header = ["MiB, of all processes", "Resident", "Cached", "Outside the cache", "Less free heap"]
    return "#### Memory outside the cache\n\n" + table(header, rows)


def report(results: Results) -> str:
    settings, subjects = results["settings"], results["subjects"]
    warm_ups = [f"{NAMES[name]} {it['warm_up_seconds']:.0f} s" for name, it in subjects.items()]
    introduction = (
        f"### YCSB\n\n{settings['records']:,} records of 1 KB, {settings['threads']} client "
        f"threads, {settings['seconds']:g} s for each workload, and every write synced.\n"
        f"Warm-up: {', '.join(warm_ups)}.\n"
    )
    if settings["smoke"]:
        introduction += "A smoke run: its figures mean nothing.\n"
    if absent := [title for name, title in NAMES.items() if name not in subjects]:
        introduction += f"Left out: {', '.join(absent)}.\n"
    sections = [
        introduction,
        figures(subjects),
        comparison(subjects, "stele", "hbase", [f"at most {MAX_CPU_RATIO}", "over 1", "under 1"]),
        comparison(subjects, "cluster", "hbase", ["", "", ""]),
        comparison(subjects, "stele", "mariadb", ["", "over 1", ""]),
        memory(subjects),
    ]
    return "\n".join(filter(None, sections))


def plot(results: Results, path: Path) -> None:
    """Writes nothing unless some subject was swept."""
    sweeps = {name: it["sweep"] for name, it in results["subjects"].items() if it["sweep"]}
    if not sweeps:
        return
    with chart(path, 3.8) as figure:
        panels = figure.subplots(1, len(PANELS), sharey=True)
        for axes, (mix, kind, title) in zip(panels, PANELS, strict=True):
            for name, sweep in sweeps.items():
                points = [phase for key, phase in sweep.items() if key.split()[0] == mix]
                for percentile, style in ((99, "o-"), (50, ".:")):
                    axes.plot(
                        [rate(phase) / 1000 for phase in points],
                        [latency_ms(phase, kind, percentile) for phase in points],
                        style,
                        color=f"C{list(NAMES).index(name)}",
                        markersize=4,
                        label=f"{NAMES[name]}, p{percentile}",
                    )
            axes.set(title=title, xlabel="Thousands of operations a second", yscale="log")
            axes.set_xlim(left=0)
            axes.yaxis.set_major_formatter("{x:g}")
            axes.grid(alpha=0.3)
        panels[0].set_ylabel("Latency, ms")
        panels[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        threads = dict.fromkeys(key.split()[1] for sweep in sweeps.values() for key in sweep)
        figure.suptitle(f"YCSB with {', '.join(threads)} client threads")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="a later file's subjects prevail")
    parser.add_argument("--plot", type=Path, help="where to write the plot, as SVG")
    args = parser.parse_args()
    results, *later = (json.loads(path.read_text()) for path in args.results)
    for other in later:
        if any(
            other["settings"][key] != results["settings"][key] for key in ("records", "threads")
        ):
            parser.error("the runs differ in --records or --threads")
        results["subjects"] |= other["subjects"]
    print(results["machine"], report(results), sep="\n")
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
