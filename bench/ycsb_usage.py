"""What a process costs, be it a JVM or not: its CPU, and its memory."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from cluster_rig import cpu_of
from harness import STEP_TIMEOUT_SECONDS, Sample

Process = Any


def jvm_flags(heap_mib: int, collector: str) -> list[str]:
    """The measures below rely on a heap that is all resident, and on compiler threads that stay."""
    return [
        f"-Xms{heap_mib}m",
        f"-Xmx{heap_mib}m",
        f"-XX:+Use{collector}GC",
        "-XX:+AlwaysPreTouch",
        "-XX:-UseDynamicNumberOfCompilerThreads",
        # Or else Netty takes a stack trace for one buffer in 128.
        "-Dorg.apache.hbase.thirdparty.io.netty.leakDetection.level=disabled",
    ]


def compiler_seconds(process: Process) -> float:
    nanoseconds = 0
    for task in Path(f"/proc/{process.pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # The thread has just ended.
            if (task / "comm").read_text().startswith(("C1 Compiler", "C2 Compiler")):
                nanoseconds += int((task / "schedstat").read_text().split()[0])
    return nanoseconds / 1e9


def cpu_by_process(processes: dict[str, Process]) -> Sample:
    """Seconds so far. What JVMs spent on compiling is under "JIT", and not under their names."""
    compiling = {name: compiler_seconds(process) for name, process in processes.items()}
    working = {name: cpu_of(process) - compiling[name] for name, process in processes.items()}
    return working | {"JIT": sum(compiling.values())}


def memory_of(process: Process) -> Sample:
    """In bytes. Of a JVM, it also gives the heap's free space and byte arrays, after collecting."""
    usage: Sample = {}
    if heap := re.search(r"^java .*-Xmx(\d+)m", " ".join(map(str, process.args))):
        histogram = subprocess.check_output(
            ["jcmd", str(process.pid), "GC.class_histogram"],
            text=True,
            timeout=STEP_TIMEOUT_SECONDS,
        )
        live = int(re.findall(r"(?m)^Total +\d+ +(\d+)", histogram)[0])
        usage["free_heap"] = (int(heap[1]) << 20) - live
        usage["byte_arrays"] = int(re.findall(r"(\d+) +\[B ", histogram)[0])
    # The proportional size counts once what several processes share, such as the JVM's own code.
    smaps = Path(f"/proc/{process.pid}/smaps").read_text()
    mappings = re.findall(r"(?ms)^Pss: +(\d+).*?^VmFlags:(.*?)$", smaps)
    usage["resident"] = sum(int(kib) << 10 for kib, _ in mappings)
    usage["advised_huge"] = sum(int(kib) << 10 for kib, flags in mappings if "hg" in flags.split())
    return usage
