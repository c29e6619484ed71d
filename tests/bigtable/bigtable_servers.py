"""Servers of the Bigtable API on loopback. Each has its HOST:PORT in `bigtable_address`."""

from hbase_servers import Stele


def restarted(server, *flags):
    """Kills a Stele, and returns another that serves the same data on the same Bigtable port."""
    server.kill()
    port = server.bigtable_address.rpartition(":")[2]
    return Stele(server.data.parent, "--bigtable-port", port, *flags)
