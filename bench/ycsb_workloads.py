"""YCSB's workloads, as its properties. Maven's jar does not have their files."""

from dataclasses import dataclass

Properties = dict[str, object]
CORE = "site.ycsb.workloads.CoreWorkload"
MAX_SCAN_ROWS = 100


@dataclass(frozen=True)
class Mix:
    title: str
    properties: Properties


def core(distribution: str, **shares: float) -> Properties:
    kinds = ("read", "update", "insert", "scan", "readmodifywrite")
    return {
        "workload": CORE,
        "requestdistribution": distribution,
        "maxscanlength": MAX_SCAN_ROWS,
        **{f"{kind}proportion": shares.get(kind, 0) for kind in kinds},
    }


def multi_get(rows: int, distribution: str = "uniform") -> Properties:
    return {
        "workload": "MultiGetWorkload",
        "requestdistribution": distribution,
        "multiget.rows": rows,
    }


# A value that is loaded is a function of its key and field: the same for all, and checkable.
LOAD: Properties = {"workload": CORE, "dataintegrity": "true"}
LOADS = {
    "load": Mix("Load", LOAD),
    "load-buffered": Mix("Load, buffered", LOAD | {"clientbuffering": "true"}),
}
# In the order in which they run. Those that add rows come last, as YCSB advises.
MIXES = {
    "a": Mix("A: 50% updates", core("zipfian", read=0.5, update=0.5)),
    "b": Mix("B: 5% updates", core("zipfian", read=0.95, update=0.05)),
    "c": Mix("C: reads", core("zipfian", read=1)),
    "f": Mix("F: read-modify-write", core("zipfian", read=0.5, readmodifywrite=0.5)),
    "uniform-50": Mix("50/50, uniform", core("uniform", read=0.5, update=0.5)),
    "uniform-95": Mix("95/5, uniform", core("uniform", read=0.95, update=0.05)),
    **{f"multi-{n}": Mix(f"Multi-get of {n}", multi_get(n)) for n in (1, 10, 25, 50)},
    "d": Mix("D: latest rows", core("latest", read=0.95, insert=0.05)),
    "e": Mix("E: short scans", core("zipfian", scan=0.95, insert=0.05)),
}
WORKLOADS = LOADS | MIXES
BESIDE_MARIADB = [*LOADS, "uniform-50", "uniform-95"]
SWEPT = ["a", "c"]
