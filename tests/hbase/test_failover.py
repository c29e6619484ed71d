"""HBase's stock clients on a cluster whose tablets and nodes come and go."""

import subprocess

from cluster_harness import running_cluster, steady_port
from hbase_servers import FULL, TIMEOUT_SECONDS, java_command


def owner_of(cluster, row):
    tablets = cluster.tablets("t")
    return cluster.node_at([tablet for tablet in tablets if tablet["start"] <= row][-1]["node"])


def test_scans_and_counters_stay_exact_while_tablets_split_and_nodes_are_killed(tmp_path):
    with running_cluster(tmp_path, nodes=0) as cluster:
        for _ in range(3):
            cluster.add_nodes(1, flags={"--hbase-port": steady_port()})
        command = java_command("Survivors", cluster.hbase_addresses())
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:

            def await_rounds(state=b""):
                client.stdin.write(state + b"\n")
                client.stdin.flush()
                assert client.stdout.readline() == b"ok\n"

            try:
                await_rounds()
                for turn in range(5 if FULL else 1):
                    rows = [f"r{hundreds}{turn}5" for hundreds in (1, 4, 5, 8)]
                    for row in rows:
                        cluster.output("split", "t", row)
                    victim = owner_of(cluster, rows[0])
                    cluster.output("move", "t", rows[2], victim.address)
                    victim.kill()
                    cluster.output("split", "t", f"r2{turn}5")
                    await_rounds(b"a node is down")
                    victim.start()
                    await_rounds()
                    assert victim.terminate() == 0
                    # This time it dies between logging increments and answering them.
                    victim.flags["--induce-failure"] = "log-sync:exit:20"
                    victim.start()
                    cluster.run("move", "t", rows[0], victim.address)
                    cluster.run("move", "t", "r200", victim.address)
                    assert victim.wait() == 70
                    del victim.flags["--induce-failure"]
                    victim.start()
                    cluster.output("merge", "t", rows[1])
                    await_rounds()
                output, _ = client.communicate(timeout=TIMEOUT_SECONDS)
            finally:
                client.kill()
        assert client.returncode == 0
        assert output.startswith(b"exact after ")
