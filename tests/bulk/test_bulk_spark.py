"""The job and the example on a real Spark of two workers. Only a full run has its big jars."""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from datetime import date

import pytest
from bulk_harness import Db, report
from cluster_harness import running_cluster
from hbase_servers import FULL, SOURCES, STELE
from job_inputs import aged_cells, awkward_csv, counts
from spark_cluster import running_spark
from stele_import import BUNDLE

__test__ = FULL

JOB = SOURCES / "spark/stele_import.py"
EXAMPLE = SOURCES / "examples/log_analytics"

# In the place of an executor's binary. One task fails after it has dealt its records, and one after
# it has uploaded its files.
UNRELIABLE = """#!{python}
import os, subprocess, sys
output = subprocess.run([{stele!r}, *sys.argv[1:]], stdout=subprocess.PIPE, check=True).stdout
sys.stdout.buffer.write(output)
executor = os.getcwd()
os.chdir({folder!r})
with open("executors", "a") as executors:
    print(executor, file=executors)
step = "dealing" if output[0] == {bundle} else "writing" if os.path.exists("dealing") else None
if step and not os.path.exists(step):
    open(step, "w").close()
    sys.exit("lost after " + step)
"""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with running_spark(tmp_path_factory.mktemp("spark")) as running:
        yield running


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), nodes=2) as cluster:
        yield Db("--connect", ",".join(node.address for node in cluster.nodes))


def summary_of(result):
    assert result.returncode == 0, result.stdout + result.stderr[-5000:]
    return json.loads(result.stdout[result.stdout.index("{\n") :])


def test_two_workers_give_the_table_of_a_local_import_though_tasks_fail(spark, db, write, tmp_path):
    paths = {"python": sys.executable, "stele": str(STELE.resolve()), "folder": str(tmp_path)}
    binary = write("unreliable", UNRELIABLE.format(**paths, bundle=BUNDLE))
    binary.chmod(0o755)
    write("a b;$(c).csv", awkward_csv(60_000, 1))
    write("b.csv", awkward_csv(10_000, 2))
    (tmp_path / "splits").write_text("5\na/long/shared/prefix/2\n")
    arguments = [tmp_path / "*.csv", "--key", "id", "--splits", tmp_path / "splits"]
    result = spark.submit(
        JOB,
        *[*arguments, "--table", "job", "--task-size", "1M", "--json", *db.where],
        settings={"spark.executorEnv.STELE_BIN": binary},
    )
    assert counts(summary_of(result)) == counts(db.load(*arguments, table="local"))
    assert aged_cells(db, "job") == aged_cells(db, "local")
    assert [t["start"] for t in db.tablets("job")] == [t["start"] for t in db.tablets("local")]
    assert report("check", *db.where)["sound"]

    assert "lost after dealing" in result.stderr and "lost after writing" in result.stderr
    executors = (tmp_path / "executors").read_text()
    assert "/worker1/" in executors and "/worker2/" in executors


def test_a_task_that_keeps_failing_fails_the_job_in_its_own_words(spark, db, write):
    binary = write("broken", "#!/bin/sh\necho 'stele: the disk is full' >&2; exit 2\n")
    binary.chmod(0o755)
    result = spark.submit(
        JOB,
        *[write("a.csv", "id,n\na,1\n"), "--table", "never", *db.where],
        settings={"spark.executorEnv.STELE_BIN": binary},
    )
    said = result.stdout.splitlines()[-1]
    assert result.returncode == 2 and "nothing was imported" in said, result.stdout
    assert said.endswith(": the disk is full")
    assert b"never" not in db.hql("GET LISTING")


def test_the_example_counts_events_and_retention(spark, db, tmp_path):
    subprocess.run([sys.executable, EXAMPLE / "make_events.py", tmp_path / "events"], check=True)
    options = ["--table", "events", "--key", "user,id", "--timestamp", "time", "--tablets", 4]
    summary = summary_of(spark.submit(JOB, tmp_path / "events", *options, "--json", *db.where))
    sizes = [tablet["bytes"] for tablet in summary["tablets"]]
    assert len(sizes) == 4 and max(sizes) <= 1.05 * sum(sizes) / 4
    answers = summary_of(spark.submit(EXAMPLE / "report.py", "events", "--json", *db.where))

    daily = Counter()
    days_of = defaultdict(set)
    for path in (tmp_path / "events").iterdir():
        for event in map(json.loads, path.read_text().splitlines()):
            daily[event["time"][:10], event["country"], event["device"]] += 1
            days_of[event["user"]].add(date.fromisoformat(event["time"][:10]))
    returns = Counter((min(days), (d - min(days)).days) for days in days_of.values() for d in days)
    assert summary["rows"] == daily.total() > 10_000
    assert answers["daily"] == [
        {"day": day, "country": country, "device": device, "events": events}
        for (day, country, device), events in sorted(daily.items())
    ]
    assert answers["retention"] == [
        {"cohort": str(cohort), "days": days, "users": users, "share": users / returns[cohort, 0]}
        for (cohort, days), users in sorted(returns.items())
    ]
