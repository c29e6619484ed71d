"""Prints the saved results of Hypertable's comparison in Markdown, and plots the ratios."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench_command import Round, rate, server_micros
from charts import chart
from harness import MIB, median, table, verdict
from hypertable_tests import GROUPS, TITLES
from ycsb import WARM_JIT_SHARE

TARGET = 3
NAMES = {"stele": "Stele", "hbase": "HBase"}

# What hypertable.json holds.
Results = dict[str, Any]


@dataclass(frozen=True)
class Line:
    title: str
    margin: float
    rounds: dict[str, Round]  # The median one of each subject that ran it.

    def ratio(self) -> float | None:
        if len(self.rounds) < len(NAMES):
            return None
        ours, theirs = self.rounds["stele"], self.rounds["hbase"]
        if any(ours[key] != theirs[key] for key in ("table_rows", "fingerprint")):
            raise SystemExit(f"{self.title}: the subjects had different rows")
        return rate(ours) / rate(theirs)


def lines(results: Results) -> Iterator[Line]:
    for workload, title in TITLES.items():
        for name, group in GROUPS.items():
            rounds = {
                subject: median(samples, rate)
                for subject, groups in results["subjects"].items()
                if (samples := groups.get(name, {}).get(workload))
            }
            if rounds and workload in group.margins:
                yield Line(f"{title}, {group.title}", group.margins[workload], rounds)


def p99_millis(sample: Round) -> float:
    return float((sample.get("reads") or sample["writes"])["p99_us"] / 1000)


def cells(line: Line) -> list[str]:
    samples = [line.rounds.get(subject) for subject in NAMES]
    ratio = line.ratio()
    return [
        line.title,
        *(f"{rate(it):,.0f} ({server_micros(it):,.2f})" if it else "" for it in samples),
        " / ".join(f"{p99_millis(it):,.2f}" if it else "-" for it in samples),
        f"{ratio:.2f}x {verdict(ratio >= TARGET)}" if ratio else "",
        f"{line.margin:.2f}x" + (f" {verdict(ratio >= line.margin)}" if ratio else ""),
    ]


def report(results: Results) -> str:
    settings = results["settings"]
    text = (
        "### Hypertable's comparison\n\n"
        f"{settings['cache_bytes'] // MIB} MiB of cache, {settings['threads']} client threads, "
        "and every write synced.\n"
        "Rows a second (µs of server CPU for each). The p99 is of a call: Stele's, then HBase's.\n"
    )
    if settings["smoke"]:
        text += "A smoke run: its figures mean nothing.\n"
    if absent := [title for name, title in NAMES.items() if name not in results["subjects"]]:
        text += f"Left out: {', '.join(absent)}.\n"
    header = ["Test", *NAMES.values(), "p99, ms", f"Ratio ({TARGET}x)", "Hypertable's margin"]
    text += "\n" + table(header, [cells(line) for line in lines(results)])
    compiling = [
        f"{line.title} ({share:.0%})"
        for line in lines(results)
        if (hbase := line.rounds.get("hbase"))
        and (share := hbase["jit_cpu"] / hbase["seconds"]) >= WARM_JIT_SHARE
    ]
    if compiling:
        text += f"\nHBase's JIT still took this much of a core in: {'; '.join(compiling)}.\n"
    return text


def plot(results: Results, path: Path) -> None:
    """Writes nothing unless both subjects ran some test."""
    compared = [line for line in lines(results) if line.ratio()]
    if not compared:
        return
    with chart(path, 1.3 + 0.27 * len(compared)) as figure:
        axes = figure.subplots()
        titles = [line.title for line in compared]
        bars = axes.barh(titles, [line.ratio() for line in compared], color="C1", label="Stele")
        axes.bar_label(bars, fmt="%.1fx", padding=3)
        margins = [line.margin for line in compared]
        axes.plot(margins, titles, "D", color="C0", markersize=4, label="Hypertable")
        axes.axvline(TARGET, color="black", linestyle=":", label=f"The target, {TARGET}x")
        axes.invert_yaxis()
        axes.set(
            xlabel="Rate as a multiple of HBase's", title="Hypertable's comparison", axisbelow=True
        )
        axes.grid(axis="x", alpha=0.3)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="a later file's tests prevail")
    parser.add_argument("--plot", type=Path, help="where to write the plot, as SVG")
    args = parser.parse_args()
    results, *later = (json.loads(path.read_text()) for path in args.results)
    for other in later:
        for key in ("cache_bytes", "threads", "connections"):
            if other["settings"][key] != results["settings"][key]:
                parser.error(f"the runs differ in their {key}")
        for subject, groups in other["subjects"].items():
            for name, found in groups.items():
                results["subjects"].setdefault(subject, {}).setdefault(name, {}).update(found)
    print(results["machine"], report(results), sep="\n")
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
