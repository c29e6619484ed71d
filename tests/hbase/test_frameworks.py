"""Spark and JanusGraph, unchanged, on a cluster. Only a full run has their big jars."""

from collections import Counter

import pytest
from cluster_harness import running_cluster
from hbase_servers import CHEAP_JVM, FULL, HERE, compile_java, run_java
from store_servers import maven_jars

__test__ = FULL


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), nodes=2) as running:
        yield running


def run(name, main, cluster, folder, *arguments):
    classpath = compile_java(HERE / name, maven_jars(name, HERE / name / "pom.xml"))
    jvm = [*CHEAP_JVM, f"-Djava.io.tmpdir={folder}"]
    output = run_java(main, cluster.hbase_addresses(), *arguments, classpath=classpath, jvm=jvm)
    return output.splitlines()


def test_spark_reads_a_table_of_several_tablets_and_writes_another(cluster, tmp_path):
    sales = [(f"s{i:05}", f"city{i * i % 97}", i) for i in range(20_000)]
    cells = ", ".join(
        f"('{row}', 'f:city', '{city}'), ('{row}', 'f:amount', '{amount}')"
        for row, city, amount in sales
    )
    cluster.hql(
        "CREATE TABLE sales (f) SPLITS ('s05', 's10', 's15');"
        f"CREATE TABLE totals (f) SPLITS ('city5'); INSERT INTO sales VALUES {cells}"
    )
    assert "splits 4" in run("spark", "SparkJob", cluster, tmp_path)
    totals = Counter()
    for _, city, amount in sales:
        totals[city] += amount
    assert cluster.hql("SELECT * FROM totals").splitlines() == [
        f"{city}\tf:total\t{total}" for city, total in sorted(totals.items())
    ]


def test_janusgraph_loads_and_traverses_a_graph(cluster, tmp_path):
    assert run("janusgraph", "GraphJob", cluster, tmp_path, 5000) == [
        *["vertices 5001", "edges 10000", "range [p7, p8, p9]", "newest [4999, 4998]"],
        "walk [p25]",
        # With p8 dropped.
        *["vertices 5000", "edges 9997", "range [p7, p9]", "newest [4999, 4998]", "walk []"],
    ]
