"""What TLS costs the native protocol. Two servers, with and without it, take turns."""

import argparse
import subprocess
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness import Child, Sample, machine, median, rate, start, table
from server import with_server_cost

WORKLOADS = {
    "get": "Gets, one at a time",
    "pipeline": "Gets, 32 at a time",
    "scan": "Rows of a scan",
    "connect": "`Connect`",
}


def make_certificate(folder: Path) -> list[Path]:
    """One that serves as the CA's, the server's and the client's."""
    files = [folder / "own.pem", folder / "own.key"]
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=bench"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run([*new.split(), *map(str, more)], check=True, capture_output=True)
    return files


def start_pair(
    stack: ExitStack, build: Path, data: Path, seconds: float, files: list[Path]
) -> tuple[Child, Child]:
    flags = ["--tls-ca", files[0], "--tls-cert", files[0], "--tls-key", files[1]] if files else []
    serve = [build / "stele", "serve", f"--data={data}", "--port=0", "--threads=1", *flags]
    server = stack.enter_context(start(*serve, server=True))
    address = server.read_address()
    client = stack.enter_context(start(build / "bench/tls_bench", address, seconds, *files))
    client.run("get")  # It answers once it has loaded its table.
    return server, client


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--seconds", type=float, default=1, help="of each round (default 1)")
    parser.add_argument("--rounds", type=int, default=3, help="the median is shown (default 3)")
    given = parser.parse_args()

    samples: dict[tuple[str, str], list[Sample]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        ways = {"plain": [], "TLS": make_certificate(Path(scratch))}
        pairs = {
            way: start_pair(stack, given.build, Path(scratch) / way, given.seconds, files)
            for way, files in ways.items()
        }
        for workload in list(WORKLOADS) * given.rounds:
            for way, (server, client) in pairs.items():
                sample = with_server_cost(server, partial(client.run, workload))
                samples[workload, way].append(sample)

    rows = []
    for workload, title in WORKLOADS.items():
        medians = [median(samples[workload, way], rate) for way in ways]
        rates = [f"{rate(sample):,.0f}" for sample in medians]
        rows.append([title, *rates, *(f"{sample['server_micros']:.2f}" for sample in medians)])
    print(machine())
    print(table(["", "Plain, per s", "TLS, per s", "Plain, server µs", "TLS, server µs"], rows))


if __name__ == "__main__":
    main()
