"""Both ends of an import, each read by other means than the importer's, and a proxy for between.

A cell is (row, family, qualifier, timestamp in milliseconds, value).
"""

import contextlib
import json
import re
import socket
import subprocess
import threading
import uuid

from hbase_servers import STELE
from store_servers import TIMEOUT_SECONDS

KINDS = ("missing", "extra", "differing", "versions", "timestamps")
ESCAPES = {b"\\": b"\\\\", b"\n": b"\\n", b"\t": b"\\t", b"\0": b"\\0"}
UNESCAPES = {escape: byte for byte, escape in ESCAPES.items()}


def run(*arguments):
    return subprocess.run(
        [STELE, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )


def url(gateway, table):
    return f"hbase://127.0.0.1:{gateway.port}/{table}"


def counts(check):
    """The kinds of row that a verification found to be other than the same."""
    return {kind: check[kind] for kind in (*KINDS, "changing") if check[kind]}


class Source:
    """Talks to java/Driver.java."""

    def __init__(self, process):
        self.process = process

    def call(self, *words):
        self.send(*words)
        self.process.stdin.flush()
        lines = []
        while (line := self.process.stdout.readline()) != "ok\n":
            assert line, "the driver failed"
            lines.append(line[:-1].split(" "))
        return lines

    def send(self, *words):
        print(*(w.hex() if isinstance(w, bytes) else w for w in words), file=self.process.stdin)

    def create(self, *families, splits=(), prefix="import_"):
        """Returns the new table's name."""
        name = prefix + uuid.uuid4().hex[:8]
        self.call("create", name, *families, *splits)
        return name

    def put(self, table, cells):
        for cell in cells:
            self.send("put", table, *cell)
        self.call("send", table)

    def cells(self, table):
        unhex = bytes.fromhex
        lines = self.call("dump", table)
        return sorted((unhex(r), f, unhex(q), int(t), unhex(v)) for r, f, q, t, v in lines)


class Target:
    """`where` is --data or --connect, and its value."""

    def __init__(self, *where):
        self.where = where

    def load(self, *arguments, status=0):
        """The report of an import that must end with `status`."""
        result = run("import", *arguments, *self.where, "--json")
        assert result.returncode == status, (result.stderr, result.stdout)
        return json.loads(result.stdout)

    def copy(self, *arguments):
        return self.load(*arguments)["tables"][0]["copy"]

    def verify(self, *arguments, status=0):
        return self.load(*arguments, "--verify", status=status)["tables"][0]["verify"]

    def error(self, *arguments):
        """The message of an import that must be refused."""
        result = run("import", *arguments, *self.where)
        assert (result.returncode, result.stdout) == (2, b""), result.stderr
        return result.stderr.decode()

    def hql(self, script):
        result = run("shell", *self.where, "-e", script)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def cells(self, table, nanos_per_tick=10**6):
        cells = []
        for line in self.hql(f"DUMP TABLE '{table}'").split(b"\n")[:-1]:
            nanos, row, column, value = (
                re.sub(rb"\\.", lambda found: UNESCAPES[found[0]], field)
                for field in line.split(b"\t")
            )
            family, _, qualifier = column.partition(b":")
            cells.append((row, family.decode(), qualifier, int(nanos) // nanos_per_tick, value))
        return sorted(cells)

    def put(self, table, cells, scratch):
        lines = [b"#timestamp\trow\tcolumn\tvalue"]
        for row, family, qualifier, millis, value in cells:
            fields = (b"%d" % (millis * 10**6), row, family.encode() + b":" + qualifier, value)
            escaped = (re.sub(rb"[\\\n\t\0]", lambda m: ESCAPES[m[0]], field) for field in fields)
            lines.append(b"\t".join(escaped))
        scratch.write_bytes(b"\n".join(lines) + b"\n")
        self.hql(f"LOAD DATA INFILE '{scratch}' INTO TABLE '{table}'")

    def splits(self, table):
        tablets = json.loads(run("tablets", table, *self.where, "--json").stdout)
        return [tablet["start"] for tablet in tablets[1:]]


class Proxy:
    """Passes bytes to and from a gateway through two functions. One that returns None cuts the
    connection. Without a gateway, what `on_request` returns goes back to the caller."""

    def __init__(self, gateway, on_request=lambda data: data, on_reply=lambda data: data):
        self.gateway, self.on_request, self.on_reply = gateway, on_request, on_reply
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                threading.Thread(target=self.serve, args=(near,), daemon=True).start()

    def serve(self, near):
        with near:
            if self.gateway is None:
                self.pump(near, near, self.on_request)
                return
            with socket.create_connection(("127.0.0.1", self.gateway.port)) as far:
                back = threading.Thread(
                    target=self.pump, args=(far, near, self.on_reply), daemon=True
                )
                back.start()
                self.pump(near, far, self.on_request)
                back.join()

    @staticmethod
    def pump(source, sink, change):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and (data := change(data)) is not None:
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
