"""TCP proxies on loopback, through which a run's connections go, so that it can partition them."""

import asyncio
import contextlib
import os
import re
import threading
from dataclasses import dataclass
from pathlib import Path

# Nothing passes. What was sent arrives when the partition ends, however stale it is by then.
BLACKHOLE = "blackhole"
# Requests arrive and take effect, and their replies are held back.
ONE_WAY = "one-way"
# Connections are closed at their next byte.
CUT = "cut"
MODES = (BLACKHOLE, ONE_WAY, CUT)

CLIENT = "client"


@dataclass(eq=False)
class Partition:
    routes: set  # Of (source, destination).
    mode: str
    stopped_bytes: int = 0


def source_of(ports, pids):
    """The index in `pids` of the process that has the connection between two ports, or CLIENT."""
    pattern = r":{:04X} \w+:{:04X} 01(?: +\S+){{5}} +(\d+)".format(*ports)
    if found := re.search(pattern, Path("/proc/net/tcp").read_text()):
        for index, pid in enumerate(pids):
            with contextlib.suppress(OSError):
                for descriptor in os.scandir(f"/proc/{pid}/fd"):
                    with contextlib.suppress(OSError):
                        if os.readlink(descriptor) == f"socket:[{found[1]}]":
                            return index
    return CLIENT


@dataclass
class Link:
    """One connection. Finding its source is slow, so that waits until it matters."""

    source: object
    destination: object
    ports: tuple


class Network:
    def __init__(self):
        # Lists the nodes' processes. A connection from any other is from CLIENT.
        self.pids = lambda: []
        self._partitions = []
        self._servers = []
        self._connections = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def proxy(self, port, destination, source=None):
        """Returns an address that leads to `port`. With no `source`, it finds out who connects."""

        def accept(reader, writer):
            task = asyncio.create_task(self._serve(reader, writer, port, source, destination))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)

        self._servers.append(self._call(asyncio.start_server(accept, "127.0.0.1", 0)))
        return f"127.0.0.1:{self._servers[-1].sockets[0].getsockname()[1]}"

    @contextlib.contextmanager
    def partition(self, routes, mode):
        partition = Partition(set(routes), mode)
        self._partitions = [*self._partitions, partition]
        try:
            yield partition
        finally:
            self._partitions = [other for other in self._partitions if other is not partition]

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _close(self):
        for server in self._servers:
            server.close()
        # A connection that is just being accepted makes a new task.
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, reader, writer, port, source, destination):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            ports = tuple(writer.get_extra_info(end)[1] for end in ("peername", "sockname"))
            link = Link(source, destination, ports)
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            with contextlib.closing(far_writer):
                await asyncio.gather(
                    self._carry(reader, far_writer, link, is_reply=False),
                    self._carry(far_reader, writer, link, is_reply=True),
                )

    async def _carry(self, reader, writer, link, is_reply):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(1 << 18):
                if not await self._let_through(link, is_reply, len(data)):
                    return
                writer.write(data)
                await writer.drain()
            # Nor does the news of a close cross a partition.
            await self._let_through(link, is_reply, 0)

    async def _let_through(self, link, is_reply, size):
        """Waits while a partition holds the bytes back. False if it cuts their connection."""
        for partition in self._partitions:
            sources = {source for source, end in partition.routes if end == link.destination}
            if sources and link.source is None:
                link.source = await asyncio.to_thread(source_of, link.ports, self.pids())
            if link.source in sources and (is_reply or partition.mode != ONE_WAY):
                partition.stopped_bytes += size
                if partition.mode == CUT:
                    return False
                while partition in self._partitions:
                    await asyncio.sleep(0.02)
        return True
