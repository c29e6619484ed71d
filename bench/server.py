"""What `stele serve` costs: CPU for each call, and resident memory.

For CPU, a client asks for 32 rows, a call for each, waits for all, checks them, and repeats. The
echo server answers all that one read brought with one write. Calls per send and per reply divide
the calls by the TCP segments that the client sent and received. A server writes once for each read,
so the second is also its calls per read.

Memory is the server's VmHWM, in MB of a million bytes, once it has come to rest after a load
through a BufferedWriter, and again after a full scan.
"""

import ctypes
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import (
    ROW_BYTES,
    STEP_TIMEOUT_SECONDS,
    Child,
    Plan,
    Sample,
    median,
    progress,
    rate,
    start,
    table,
    verdict,
)

NETWORK_ROWS = 1_000_000
MAX_CPU_RATIO = 4
MEMORY_ROWS = 5_000_000
MEMORY_BUDGET = "512M"
MAX_RESIDENT_MB = 640
PIPELINE_DEPTH = 32
CLIENTS = {"read-one-write": "requests in one write", "read-async": "as `GetAsync` sends them"}


def proc(child: Child, name: str) -> str:
    return Path(f"/proc/{child.process.pid}/{name}").read_text()


def field(child: Child, name: str, label: str) -> int:
    return int(proc(child, name).partition(f"{label}:")[2].split()[0])


def cpu_seconds(child: Child) -> float:
    """User and system time of all threads, to the nanosecond: /proc counts in hundredths."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(child.process.pid, ctypes.byref(clock)) != 0:
        raise SystemExit(f"no longer running: {child.command}")
    return time.clock_gettime(clock.value)


def wait_until_idle(server: Child) -> None:
    """A client cannot see compactions, so this takes a second without CPU use as their end."""
    for _ in range(STEP_TIMEOUT_SECONDS):
        before = cpu_seconds(server)
        time.sleep(1)
        if cpu_seconds(server) - before < 0.015:
            return
    raise SystemExit(f"never came to rest: {server.command}")


@contextmanager
def loaded_server(plan: Plan, rows: int, memory: str) -> Iterator[tuple[Child, Child, Sample]]:
    """Gives the server, its client, and the measurements of the load."""
    folder = plan.data / f"server-{memory}"
    shutil.rmtree(folder, ignore_errors=True)
    serve = [plan.build / "stele", "serve", f"--data={folder}", f"--memory={memory}", "--port=0"]
    with start(*serve, server=True) as server:
        port = server.read_address().partition(":")[2]
        with start(
            plan.build / "bench/stele_bench",
            "--engine=stele-server",
            f"--at={port}",
            f"--rows={rows}",
            f"--seconds={2 * plan.seconds}",
        ) as client:
            progress(f"loading {rows:,} rows into: {server.command}")
            load = client.run("load-batched")
            wait_until_idle(server)
            yield server, client, load
    if not plan.keep:
        shutil.rmtree(folder)


def with_server_cost(server: Child, calls: Callable[[], Sample]) -> Sample:
    cpu, read = cpu_seconds(server), field(server, "io", "rchar")
    sample = calls()
    sample["server_micros"] = (cpu_seconds(server) - cpu) / sample["ops"] * 1e6
    sample["server_bytes_read"] = field(server, "io", "rchar") - read
    return sample


def echo(plan: Plan, like: Sample) -> Sample:
    calls_per_write = like["ops"] / like["segments_out"]
    program = plan.build / "bench/echo_bench"
    sizes = [round(like[way] / like["ops"]) for way in ("bytes_out", "bytes_in")]
    with start(program, "serve", *sizes, server=True) as server:
        port = server.read_line().strip()
        with start(program, "call", *sizes, port, calls_per_write, 2 * plan.seconds) as client:
            return with_server_cost(server, client.read_sample)


def measure_network(plan: Plan) -> dict[str, list[Sample]]:
    """Each of Stele's rounds is followed by one in which the echo server gets the same traffic."""
    results: dict[str, list[Sample]] = defaultdict(list)
    with loaded_server(plan, plan.rows(NETWORK_ROWS), "4G") as (server, client, _):
        client.run("scan-full")
        for workload in CLIENTS:
            client.run(workload)
            for _round in range(plan.rounds):
                stele = with_server_cost(server, partial(client.run, workload))
                results[f"{workload} Stele"].append(stele)
                results[f"{workload} Echo"].append(echo(plan, stele))
    return results


def report_network(plan: Plan, results: dict[str, list[Sample]]) -> str:
    medians = {name: median(runs, lambda s: s["server_micros"]) for name, runs in results.items()}
    rows = []
    for workload, title in CLIENTS.items():
        for name in ("Echo", "Stele"):
            sample = medians[f"{workload} {name}"]
            ratio = sample["server_micros"] / medians[f"{workload} Echo"]["server_micros"]
            rows.append(
                [
                    f"{name}, {title}",
                    f"{rate(sample):,.0f}",
                    f"{sample['ops'] / sample['segments_out']:.1f}",
                    f"{sample['ops'] / sample['segments_in']:.1f}",
                    f"{sample['server_micros']:.2f}",
                    f"{ratio:.2f}x {verdict(ratio <= MAX_CPU_RATIO)}" if name == "Stele" else "",
                ]
            )
    stele = medians["read-one-write Stele"]
    header = ["Server", "Calls/s", "Calls per send", "Calls per reply", "Server µs per call"]
    return (
        "### A cached row over the network\n\n"
        f"Uniform over {plan.rows(NETWORK_ROWS):,} rows, {PIPELINE_DEPTH} calls pipelined. "
        f"A request is {stele['bytes_out'] / stele['ops']:.0f} bytes and a reply "
        f"{stele['bytes_in'] / stele['ops']:,.0f}.\n"
        f"The server read {stele['server_bytes_read'] / stele['ops']:.0f} bytes a call "
        "from files.\n\n"
    ) + table([*header, f"vs echo ({MAX_CPU_RATIO}x)"], rows)


def measure_memory(plan: Plan) -> Sample:
    with loaded_server(plan, plan.rows(MEMORY_ROWS), MEMORY_BUDGET) as (server, client, load):
        load["peak_mb_loaded"] = field(server, "status", "VmHWM") * 1024 / 1e6
        client.run("scan-full")
        load["peak_mb_scanned"] = field(server, "status", "VmHWM") * 1024 / 1e6
    return load


def report_memory(load: Sample) -> str:
    peaks = {"Loading and compacting": "peak_mb_loaded", "Then a full scan": "peak_mb_scanned"}
    return (
        "### Memory\n\n"
        f"{load['ops'] * ROW_BYTES / 1e9:.2f} GB of values through "
        f"`stele serve --memory {MEMORY_BUDGET}`, at {rate(load) * ROW_BYTES / 1e6:.0f} MB/s.\n\n"
    ) + table(
        ["After", f"Peak resident MB (under {MAX_RESIDENT_MB})"],
        [
            [title, f"{load[key]:.0f} {verdict(load[key] < MAX_RESIDENT_MB)}"]
            for title, key in peaks.items()
        ],
    )
