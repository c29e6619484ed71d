"""One tenant's point reads, while the server is quiet and while another tenant floods it."""

import argparse
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from harness import MIB, ROW_BYTES, Child, Sample, machine, median, start, table, verdict
from server import field

MEMORY_MIB = 256
READER_ROWS, FLOODER_ROWS = 10_000, 300_000
MOST_SLOWDOWN = 3
# The flood starts this long before the reads, and ends as long after them.
MARGIN_SECONDS = 0.5


def under_flood(reader: Child, flooder: Child) -> Sample:
    with ThreadPoolExecutor(1) as pool:
        flood = pool.submit(flooder.run, "flood")
        time.sleep(MARGIN_SECONDS)
        return reader.ask("read") | flood.result()  # Child.run would wait for the disk first.


def row(title: str, samples: list[Sample], quiet: float) -> list[str]:
    sample = median(samples, lambda sample: sample["p99"])
    cells = [title, f"{sample['p50']:,.0f}", f"{sample['p99']:,.0f}"]
    if "seconds" not in sample:
        return [*cells, "", "", ""]
    slowdown = sample["p99"] / quiet
    cells.append(f"{slowdown:.1f}, {verdict(slowdown <= MOST_SLOWDOWN)}")
    scale = ROW_BYTES / MIB / sample["seconds"]
    return [*cells, f"{sample['scanned'] * scale:,.0f}", f"{sample['written'] * scale:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--seconds", type=float, default=2, help="of each round (default 2)")
    parser.add_argument("--rounds", type=int, default=3, help="the median is shown (default 3)")
    parser.add_argument("--rates", nargs="*", default=["32M", "4M"], help="the flooder's byte_rate")
    given = parser.parse_args()
    stele, client = given.build / "stele", given.build / "bench/tenant_bench"

    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        flags = [f"--data={scratch}/data", "--port=0", f"--memory={MEMORY_MIB}M"]
        server = stack.enter_context(start(stele, "serve", *flags, server=True))
        address = server.read_address()

        def tenant(name: str, rows: int, seconds: float, *wrapper: str) -> Child:
            words = [*wrapper, client, address, name, rows, round(seconds * 1000)]
            child = stack.enter_context(start(*words))
            child.run("load")
            return child

        # As if on another machine, the flood's own threads take no processor that others want.
        flood_seconds = given.seconds + 2 * MARGIN_SECONDS
        flooder = tenant("noisy", FLOODER_ROWS, flood_seconds, "chrt", "--idle", "0")
        reader = tenant("calm", READER_ROWS, given.seconds)
        reader.run("read")  # It fills the cache.

        rounds = range(given.rounds)
        results = {"None": [reader.run("read") for _ in rounds]}
        results["With no quota"] = [under_flood(reader, flooder) for _ in rounds]
        for rate in given.rates:
            quota = f"SET QUOTA byte_rate = '{rate}' ON NAMESPACE noisy"
            subprocess.run([stele, "shell", "--connect", address, "-e", quota], check=True)
            results[f"With `byte_rate` {rate}"] = [under_flood(reader, flooder) for _ in rounds]
        peak, code = (field(server, "status", name) / 1024 for name in ("VmHWM", "RssFile"))

    quiet = median(results["None"], lambda sample: sample["p99"])["p99"]
    header = ["Flood", "p50, µs", "p99, µs", "p99 / quiet", "Scans, MiB/s", "Writes, MiB/s"]
    print(machine())
    print(table(header, [row(title, samples, quiet) for title, samples in results.items()]))
    print(f"Peak resident memory: {peak:.0f} MiB. Less the {code:.0f} MiB of the program's files,")
    print(f"that is {peak - code:.0f} of {MEMORY_MIB} MiB: {verdict(peak - code <= MEMORY_MIB)}.")


if __name__ == "__main__":
    main()
