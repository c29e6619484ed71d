"""What the cluster does about uneven load."""

import os
import random

import pytest
from cluster_harness import wait_until
from cluster_load import Load, owners

BUSY = {"--busy-rate": 50}


def test_a_hot_range_spreads_over_all_nodes(new_cluster):
    cluster = new_cluster(flags=BUSY)
    cluster.hql("CREATE TABLE t (f MAX_VERSIONS 1) SPLITS ('g', 'p')")
    rows = random.Random(1)

    def hot_cells(number):
        return [(f"h{row:04}", "f", str(number)) for row in rows.sample(range(10_000), 50)]

    def spread(status):
        rates = [node["requests_per_second"] for node in status["nodes"]]
        return min(rates) > sum(rates) / 6

    with Load(cluster, hot_cells):
        status = cluster.wait_for(spread)
    assert status["hot_spots"] == []
    hot = [one for one in cluster.tablets("t") if "g" <= one["start"] < "p"]
    assert len({tablet["node"] for tablet in hot}) == 3


@pytest.mark.parametrize(
    ("cause", "row", "advice"),
    [("rising_keys", "r{:09}", "keys keep rising"), ("one_row", "r", "go to one row")],
)
def test_a_hot_spot_that_no_split_can_cure_is_reported(new_cluster, cause, row, advice):
    cluster = new_cluster(2, flags=BUSY)
    cluster.hql("CREATE TABLE t (f MAX_VERSIONS 1)")
    with Load(cluster, lambda n: [(row.format(50 * n + i), "f", str(n)) for i in range(50)]):
        [spot] = cluster.wait_for(lambda status: status["hot_spots"])["hot_spots"]
        wait_until(lambda: advice in cluster.output("status"))
    assert (spot["table"], spot["cause"], [spot["node"]]) == ("/t", cause, owners(cluster))
    assert spot["requests_per_second"] >= 50
    if os.environ.get("STELE_TEST_FULL"):
        cluster.wait_for(lambda status: not status["hot_spots"])
