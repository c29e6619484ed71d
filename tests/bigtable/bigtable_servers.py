"""Servers of the Bigtable API on loopback. Each has its HOST:PORT in `bigtable_address`."""

import re

from bigtable_clients import PROJECT, Stubs, Table, go_program, set_cell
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


class LongScanStele:
    """A Stele whose table "long", in the instance "i", is far more than a client buffers.

    Its keys are 0000 up to `rows`. Each restart adds a row at the end, so a scan that returns them
    all was begun or resumed after the restart.
    """

    def __init__(self, folder):
        self._server = Stele(folder)
        self.bigtable_address = self._server.bigtable_address
        self.rows = 0
        try:
            with Stubs(self.bigtable_address) as stubs:
                instance = f"projects/{PROJECT}/instances/i"
                self._name = stubs.create_table(instance, ["f"], "long", [b"2900"]).name
            self._add_rows(3000)
        except BaseException:
            self._server.kill()
            raise

    def _add_rows(self, count):
        cells = [set_cell("f", b"q", 0, b"v" * (16 << 10))]
        with Stubs(self.bigtable_address) as stubs:
            Table(stubs, self._name).write_rows(
                {b"%04d" % (self.rows + i): cells for i in range(count)}
            )
        self.rows += count

    def restart(self):
        self._server.__exit__()
        self._server = restarted(self._server)
        self._add_rows(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.__exit__()
