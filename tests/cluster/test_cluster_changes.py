"""A change stream on a real cluster."""

import subprocess

from cluster_harness import STELE, wait_until

ROWS = ("a", "h", "p", "z")


def test_a_tail_is_given_each_write_in_order_through_moves_and_a_failover(new_cluster, tmp_path):
    cluster = new_cluster(2, flags={"--lease": "1s"})
    cluster.hql("CREATE TABLE t (f) SPLITS ('g', 'o') CHANGE_STREAM 1 HOUR")
    printed = tmp_path / "printed"
    written = []

    def write():
        written.append(str(len(written)))
        cells = ", ".join(f"('{row}', 'f', '{written[-1]}')" for row in ROWS)
        cluster.hql(f"INSERT INTO t VALUES {cells}")

    def values(text):
        lines = [line.split("\t") for line in text.splitlines()]
        return {row: [line[5] for line in lines if line[2] == row] for row in ROWS}

    with printed.open("w") as out:
        command = [STELE, "tail", "t", "--connect", cluster.addresses(), "--since", "oldest"]
        follower = subprocess.Popen(command, stdout=out)
    try:
        write()
        for step in (("split", "t", "x"), ("merge", "t", "g")):
            cluster.output(*step)
            write()
        for node in cluster.nodes:
            cluster.output("move", "t", "z", node.address)
            write()
        cluster.nodes[-1].kill()
        write()
        expected = dict.fromkeys(ROWS, written)
        wait_until(lambda: values(printed.read_text()) == expected, printed.read_text)
    finally:
        follower.kill()
        follower.wait()
    assert values(cluster.output("tail", "t", "--since", "oldest", "--until", "now")) == expected
