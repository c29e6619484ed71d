"""Thrift clients know nothing of regions, so any node must serve them every row."""

from contextlib import closing

from cluster_harness import running_cluster, steady_port
from thrift_clients import connect, failure


def test_any_node_serves_every_row_through_a_failover(tmp_path):
    with running_cluster(tmp_path, nodes=0, flags={"--lease": "2s"}) as cluster:
        ports = [steady_port(), steady_port()]
        nodes = [
            cluster.new_node({"--thrift-port": port, "--hbase-port": 0}).start() for port in ports
        ]
        cluster.wait_until_settled()
        with closing(connect(ports[0])) as first, closing(connect(ports[1])) as second:
            table = first.table("t")
            # Each node sees at once what was done through the other.
            for family in ("old", "f"):
                if second.tables():
                    second.delete_table("t", disable=True)
                second.create_table("t", {family: {}})
                table.put(b"000", {f"{family}:q": b"v"})
            second.disable_table("t")
            assert not first.is_table_enabled("t")
            assert "TableNotEnabledException" in failure(table.row, b"000")
            second.enable_table("t")

            keys = [b"%03d" % number for number in range(600)]
            with table.batch() as batch:
                for key in keys:
                    batch.put(key, {b"f:q": key * 5000})
            cluster.output("hold", "t")
            for row in ("100", "500"):
                cluster.output("split", "t", row)
            for row, node in (("000", 0), ("100", 1), ("500", 0)):
                cluster.output("move", "t", row, nodes[node].address)
            assert len({region["port"] for region in table.regions()}) == 2
            assert second.table("t").counter_inc(b"300", b"f:n") == 1

            wide = [b"f:w%04d" % number for number in range(3000)]
            table.put(b"200", dict.fromkeys(wide, b"v" * 5000))
            # These two will be in the middle of the wide row.
            cut = [
                table.scan(b"200", stop, batch_size=1, scan_batching=7, reverse=stop < b"200")
                for stop in (b"202", b"198")
            ]
            beginnings = [next(each) for each in cut]

            scan = table.scan(batch_size=10, columns=[b"f:q"])
            seen = [next(scan) for _ in range(110)]
            nodes[1].kill()
            assert seen + list(scan) == [(key, {b"f:q": key * 5000}) for key in keys]
            assert table.counter_inc(b"300", b"f:n") == 2
            for beginning, rest, after in zip(beginnings, cut, (b"201", b"199"), strict=True):
                names = [(key, name) for key, cells in (beginning, *rest) for name in cells]
                assert names == [(b"200", name) for name in (b"f:q", *wide)] + [(after, b"f:q")]
