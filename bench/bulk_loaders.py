"""The ways of loading articles (bulk_articles.h). Each checks afterwards what it has loaded."""

import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

from cluster_rig import servers
from harness import Plan, Sample, progress, start
from server import cpu_seconds
from ycsb_subjects import USER, hbase_servers

SEED = 1
MARIADB_SETTINGS = {
    "bind-address": "127.0.0.1",
    "socket": "socket",
    "skip-name-resolve": 1,
    "performance-schema": 0,
    "innodb-buffer-pool-size": "1G",
    "innodb-log-buffer-size": "64M",
    "innodb-sort-buffer-size": "64M",
    "innodb-flush-log-at-trx-commit": 1,
    "innodb-flush-method": "O_DIRECT",
    "innodb-flush-neighbors": 0,
    "innodb-doublewrite": 0,
    "innodb-io-capacity": 20000,
    "innodb-io-capacity-max": 40000,
    "read-buffer-size": "8M",
}


def output_of(*words: object) -> str:
    command = [str(word) for word in words]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{shlex.join(command)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def json_of(*words: object) -> Any:
    return json.loads(output_of(*words))


@dataclass(frozen=True)
class Articles:
    plan: Plan
    format: str
    count: int
    order: str = "shuffled"

    @property
    def program(self) -> Path:
        return self.plan.build / "bench/bulk_bench"

    def command(self, verb: str) -> list[str]:
        return [str(self.program), verb, self.format, str(self.count), self.order, str(SEED)]

    @contextmanager
    def file(self) -> Iterator[Path]:
        path = (self.plan.data / f"articles-{self.count}-{self.order}.{self.format}").resolve()
        progress(f"writing {path}")
        try:
            with path.open("wb") as out:
                subprocess.run(self.command("write"), stdout=out, check=True)
            yield path
        finally:
            if not self.plan.keep:
                path.unlink()

    def check(self, loader: str, tally: Sample) -> None:
        expected = tally_of(Articles(self.plan, self.format, self.count))
        if any(tally[name] != expected[name] for name in tally):
            raise SystemExit(f"{loader} left {tally}, where the articles have {expected}")


@cache
def tally_of(articles: Articles) -> Sample:
    tally: Sample = json_of(*articles.command("expect"))
    return tally


@contextmanager
def scratch(plan: Plan, name: str) -> Iterator[Path]:
    folder = (plan.data / name).resolve()
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def inspect(articles: Articles, folder: Path) -> Sample:
    """Checks the table, and gives its sizes as `stele tablets` reports them."""
    articles.check("Stele", json_of(articles.program, "tally", folder))
    tablets = json_of(articles.plan.build / "stele", "tablets", "t", "--data", folder, "--json")
    sizes = [tablet["bytes"] for tablet in tablets]
    return {
        "records": articles.count,
        "tablets": len(sizes),
        "stored_bytes": sum(sizes),
        "largest_bytes": max(sizes),
    }


def run_import(articles: Articles, *words: object, stdin: IO[bytes] | None = None) -> Sample:
    """From the start of the process to its end."""
    command = [str(articles.plan.build / "stele"), "import", *map(str, words)]
    command += ["--table=t", "--key=id", f"--format={articles.format}", "--json"]
    command += ["--record=article"] if articles.format == "xml" else []
    progress(shlex.join(command))
    os.sync()
    began = time.monotonic()
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE) as process:
        assert process.stdout
        summary = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"the import failed with status {os.waitstatus_to_exitcode(status)}")
    return {
        "seconds": time.monotonic() - began,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_bytes": usage.ru_maxrss * 1024,
        "spilled_bytes": json.loads(summary)["spilled_bytes"],
    }


def embedded(articles: Articles, path: Path, *options: object) -> Sample:
    with scratch(articles.plan, "import") as folder:
        sample = run_import(articles, path, "--data", folder, *options)
        return sample | inspect(articles, folder) | {"input_bytes": path.stat().st_size}


def streamed(articles: Articles, *options: object) -> Sample:
    with scratch(articles.plan, "import") as folder:
        with subprocess.Popen(articles.command("write"), stdout=subprocess.PIPE) as writer:
            sample = run_import(articles, "-", "--data", folder, *options, stdin=writer.stdout)
            # Its counters last until it is waited for.
            counters = Path(f"/proc/{writer.pid}/io").read_text()
            sample["input_bytes"] = int(counters.partition("wchar:")[2].split()[0])
        return sample | inspect(articles, folder)


def served(articles: Articles, load: Callable[[str], Sample]) -> Sample:
    """`load` gets the address of a new server."""
    with scratch(articles.plan, "import") as folder:
        serve = [articles.plan.build / "stele", "serve", f"--data={folder}", "--port=0"]
        serve += [f"--{name}-port=off" for name in ("hbase", "thrift", "bigtable")]
        with start(*serve, server=True) as server:
            os.sync()
            sample = load(server.read_address())
        return sample | inspect(articles, folder)


def expat(articles: Articles, path: Path) -> Sample:
    os.sync()
    sample: Sample = json_of(articles.program, "expat", path)
    articles.check("Expat", {"rows": sample["ops"]})
    return sample | {"input_bytes": path.stat().st_size}


@contextmanager
def mariadb_server(folder: Path, log_bytes: int) -> Iterator[tuple[Any, Callable[[str], str]]]:
    port = servers.steady_port()
    place = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={USER}"]
    install = ["--auth-root-authentication-method=normal", "--skip-test-db", "--debug-no-sync"]
    output_of("mariadb-install-db", *place, *install, "--innodb-log-file-size=8M")
    settings = MARIADB_SETTINGS | {"port": port, "tmpdir": folder}
    settings["innodb-log-file-size"] = log_bytes
    command = ["/usr/sbin/mariadbd", *place, "--skip-log-bin"]
    command += [f"--{name}={value}" for name, value in settings.items()]
    client = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{port}", "-uroot", "-Ne"]
    with hbase_servers.Daemon(folder / "server", command) as server:
        server.wait_until(lambda: "ready for connections" in server.log())
        yield server, lambda sql: output_of(*client, sql)


def mariadb(articles: Articles, path: Path, sorts: bool) -> Sample:
    """If it `sorts`, InnoDB builds the empty table from the bottom up, with no undo log."""
    with path.open() as file:
        names = file.readline().strip().split(",")
    columns = ", ".join(f"{name} VARBINARY(4000) NOT NULL" for name in names[1:])
    checksum = " + ".join(f"CRC32(CONCAT(id, 'main{name}', {name}))" for name in names)
    quoted_path = str(path).replace("\\", "\\\\").replace("'", "''")
    size = path.stat().st_size
    with (
        scratch(articles.plan, "mariadb") as folder,
        mariadb_server(folder, min(2 * size + (64 << 20), 4 << 30)) as (server, query),
    ):
        query(f"CREATE DATABASE d; CREATE TABLE d.t (id VARBINARY(80) PRIMARY KEY, {columns})")
        progress(f"LOAD DATA of {path}, {'sorting' if sorts else 'row by row'}")
        os.sync()
        began, cpu_before = time.monotonic(), cpu_seconds(server)
        query(
            f"SET unique_checks = {not sorts}, foreign_key_checks = {not sorts};"
            f"LOAD DATA INFILE '{quoted_path}' INTO TABLE d.t CHARACTER SET binary FIELDS "
            "TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' IGNORE 1 LINES"
        )
        sample = {
            "seconds": time.monotonic() - began,
            "cpu_seconds": cpu_seconds(server) - cpu_before,
            "input_bytes": size,
            "stored_bytes": (folder / "data/d/t.ibd").stat().st_size,
        }
        rows, total = map(int, query(f"SELECT COUNT(*), SUM({checksum}) FROM d.t").split())
        articles.check("MariaDB", {"rows": rows, "checksum": total})
        return sample
