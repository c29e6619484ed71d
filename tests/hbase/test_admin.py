"""Administration through both of the stock client's Admins. The checks are in java/AdminChecks*."""

from cluster_harness import running_cluster
from hbase_servers import FULL, run_java


def run_checks(address, *groups):
    # The client waits this long before it asks after a change, and before it retries.
    output = run_java("AdminChecks", address, *groups, settings={"hbase.client.pause": 10})
    for kind in ("blocking", "async"):
        for group in groups:
            assert f"ok {kind} {group}" in output


def test_an_embedded_node(stele):
    run_checks(stele.address, "common", "stele")


def test_a_cluster(tmp_path):
    with running_cluster(tmp_path, nodes=3) as cluster:
        run_checks(cluster.hbase_addresses(), "cluster", *(("common", "stele") if FULL else ()))


if FULL:

    def test_the_common_checks_hold_for_hbase(real_hbase):
        output = run_java("AdminChecks", real_hbase.address, "common", timeout=600)
        assert "ok async common" in output
