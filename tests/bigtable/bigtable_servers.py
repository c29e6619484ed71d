"""Servers of the Bigtable API on loopback. Each has its HOST:PORT in `bigtable_address`."""

import re

from bigtable_clients import go_program
from hbase_servers import Daemon, Stele


class Emulator(Daemon):
    """Google's emulator, which is built on first use. It keeps its data in memory."""

    def __init__(self, folder):
        super().__init__(folder, [go_program("emulator"), "-address", "127.0.0.1:0"])
        banner = self.wait_until(lambda: re.search(r"running on (\S+)\n", self.log()))
        self.bigtable_address = banner[1]


def restarted(server, *flags):
    """Kills a Stele, and returns another that serves the same data on the same Bigtable port."""
    server.kill()
    port = server.bigtable_address.rpartition(":")[2]
    return Stele(server.data.parent, "--bigtable-port", port, *flags)
