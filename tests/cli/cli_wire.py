"""A client of the native protocol that follows docs/protocol.md. It never retries by itself."""

import io
import socket
import struct

from cli_programs import TIMEOUT_SECONDS

HELLO, PING, WRITE, FIND_TABLE, FLUSH, COMPACT, SPLIT, MERGE = 1, 2, 4, 36, 42, 43, 44, 46
TAKE_SNAPSHOT = 70
SYNC, OS = 0, 1
OVERLOADED, OUTCOME_UNKNOWN = 8, 11
RETRY_FLAG = 2


class CallError(Exception):
    def __init__(self, code, message):
        super().__init__(message.decode())
        self.code = code


def encode(*values):
    """Numbers as varints, and bytes as strings."""
    out = bytearray()
    for value in values:
        if isinstance(value, bytes):
            out += encode(len(value)) + value
            continue
        while value >= 0x80:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def read_number(stream):
    byte = stream.read(1)[0]
    return byte if byte < 0x80 else byte - 0x80 + (read_number(stream) << 7)


def frame(call, body, flags=0):
    return struct.pack("<IQBBI", 18 + len(body), 1, call, flags, TIMEOUT_SECONDS * 1000) + body


def put(family, value):
    return b"\x00\x01" + encode(family, b"", value)


def add(family, operand):
    return b"\x02\x05" + encode(family, b"", b"") + struct.pack("<q", operand)


def dial(server):
    return socket.create_connection(("127.0.0.1", server.port), TIMEOUT_SECONDS)


class Client:
    """Raises CallError for an error in a reply, and ConnectionError for no reply."""

    def __init__(self, server):
        with dial(server) as connection:
            self.stream = connection.makefile("rwb")
        self.hello = self.call(HELLO, b"stele", 1, 0, 0, b"", b"").read()

    def call(self, call, *values, flags=0):
        self.stream.write(frame(call, encode(*values), flags))
        self.stream.flush()
        header = self.stream.read(13)
        if len(header) < 13:
            raise ConnectionError("the server hung up")
        size, _, code = struct.unpack("<IQB", header)
        payload = self.stream.read(size - 13)
        if code != 0:
            raise CallError(code, payload)
        return io.BytesIO(payload)

    def find(self, path):
        return read_number(self.call(FIND_TABLE, path))

    def write(self, table, row, operations, token=(0, 0), durability=SYNC, flags=0):
        body = (table, 0, durability, *token, 0, b"", 0, 1, row, b"\xff" + operations)
        outcome = self.call(WRITE, *body, flags=flags)
        if outcome.read(1):
            raise CallError(read_number(outcome), outcome.read(read_number(outcome)))
