"""The results of bulk_cases.py in Markdown."""

from harness import Sample, table, verdict

MAX_EXPAT_RATIO = 1.5
MIN_MARIADB_RATIO = 4
MAX_UNEVENNESS = 1.05
MAX_MEMORY_GROWTH = 1.1
INPUTS = {
    "xml": "XML, shuffled",
    "csv-shuffled": "CSV, shuffled",
    "csv-sorted": "CSV, sorted",
    "stream": "XML from a pipe",
}


def megabytes(sample: Sample, name: str) -> str:
    return f"{sample[name] / 1e6:,.0f}" if name in sample else ""


def unevenness(sample: Sample) -> float:
    return sample["largest_bytes"] * sample["tablets"] / sample["stored_bytes"]


def against_peers(case: str, samples: dict[str, Sample]) -> str:
    own = samples["Stele"]["seconds"]
    if case == "xml":
        ratio = own / samples["Expat"]["seconds"]
        return f"{ratio:.2f}x Expat's time, {verdict(ratio <= MAX_EXPAT_RATIO)}"
    peers = [sample["seconds"] for name, sample in samples.items() if name.startswith("MariaDB")]
    if not peers:
        return ""
    ratio = min(peers) / own
    return f"{ratio:.2f}x MariaDB's speed, {verdict(ratio >= MIN_MARIADB_RATIO)}"


def speeds(results: dict[str, dict[str, Sample]]) -> str:
    rows = [
        [
            f"{INPUTS[case]}: {name}",
            megabytes(sample, "input_bytes"),
            f"{sample['seconds']:.1f}",
            f"{sample['input_bytes'] / sample['seconds'] / 1e6:.0f}",
            f"{sample['cpu_seconds']:.1f}",
            megabytes(sample, "stored_bytes"),
            against_peers(case, samples) if name == "Stele" else "",
        ]
        for case, samples in results.items()
        for name, sample in samples.items()
    ]
    target = f"Target (at most {MAX_EXPAT_RATIO}x, at least {MIN_MARIADB_RATIO}x)"
    header = ["Load", "Input MB", "Seconds", "MB/s", "CPU seconds", "Stored MB", target]
    return "### Speed of import\n\n" + table(header, rows)


def shapes(results: dict[str, dict[str, Sample]]) -> str:
    rows = [
        [
            INPUTS[case],
            f"{sample['records']:,.0f}",
            megabytes(sample, "spilled_bytes"),
            megabytes(sample, "peak_bytes"),
            f"{sample['tablets']:.0f}",
            f"{unevenness(sample):.3f}x {verdict(unevenness(sample) <= MAX_UNEVENNESS)}",
        ]
        for case, samples in results.items()
        for name, sample in samples.items()
        if name.startswith("Stele")
    ]
    header = ["Input", "Records", "Spilled MB", "Peak resident MB", "Tablets"]
    text = table([*header, f"Largest over mean ({MAX_UNEVENNESS}x)"], rows)
    if xml := results.get("xml"):
        growth = xml["Stele"]["peak_bytes"] / xml["Stele, a tenth"]["peak_bytes"]
        text += f"\nTen times the XML takes {growth:.2f}x the memory (under {MAX_MEMORY_GROWTH}x): "
        text += f"{verdict(growth < MAX_MEMORY_GROWTH)}.\n"
    return "### Memory and evenness of import\n\n" + text


def steps(samples: dict[str, Sample]) -> str:
    first = previous = next(iter(samples.values()))
    rows = []
    for name, sample in samples.items():
        rows.append(
            [
                name,
                f"{sample['seconds']:.2f}",
                f"{previous['seconds'] / sample['seconds']:.2f}x",
                f"{first['seconds'] / sample['seconds']:.1f}x",
                megabytes(sample, "spilled_bytes"),
                megabytes(sample, "stored_bytes"),
                f"{sample['tablets']:.0f}",
                f"{sample['largest_bytes'] / sample['stored_bytes']:.1%}",
            ]
        )
        previous = sample
    header = ["Step", "Seconds", "Gain", "In all", "Spilled MB", "Stored MB", "Tablets", "Largest"]
    title = f"### Each step's gain\n\n{first['records']:,.0f} shuffled records, into a server.\n\n"
    return title + table(header, rows)


def report(results: dict[str, dict[str, Sample]]) -> str:
    loads = {case: samples for case, samples in results.items() if case in INPUTS}
    sections = [speeds(loads), shapes(loads)] if loads else []
    return "\n".join(sections + ([steps(results["steps"])] if "steps" in results else []))
