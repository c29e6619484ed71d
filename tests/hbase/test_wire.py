"""HBase's RPC from raw sockets: greetings, framing, and peers that are broken or slow."""

import contextlib
import random
import re
import socket
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from cluster_harness import running_cluster, steady_port, wait_until
from hbase_servers import STELE, Stele, run_java
from store_servers import TIMEOUT_SECONDS

PREAMBLE = b"HBas\x00\x50"
REGISTRY = "ClientMetaService"
NO_CALL = 0xFFFFFFFF
MAX_REQUEST_BYTES = 256 << 20


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def delimited(data):
    return varint(len(data)) + data


def sized(data):
    return struct.pack(">I", len(data)) + data


def encode(fields):
    """A protobuf message, from field numbers and their numbers, texts, bytes or messages."""
    out = b""
    for number, value in fields.items():
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
            continue
        value = encode(value) if isinstance(value, dict) else value
        value = value.encode() if isinstance(value, str) else value
        out += varint(number << 3 | 2) + delimited(value)
    return out


def take_varint(data):
    end = next(i for i, byte in enumerate(data) if byte < 128) + 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data[:end])), data[end:]


def take_delimited(data):
    size, data = take_varint(data)
    return data[:size], data[size:]


def decode(data):
    """The last value of each field."""
    fields = {}
    while data:
        tag, data = take_varint(data)
        fields[tag >> 3], data = (take_delimited if tag & 7 == 2 else take_varint)(data)
    return fields


def greeting(service=REGISTRY, more=None):
    return PREAMBLE + sized(encode({1: {1: "tester"}, 2: service, **(more or {})}))


def request(call_id, method, message=None):
    header = encode({1: call_id, 3: method, 4: 1})
    return sized(delimited(header) + delimited(encode(message or {})))


class Peer(contextlib.AbstractContextManager):
    def __init__(self, server, first_bytes=b""):
        self.socket = socket.create_connection(("127.0.0.1", server.port), TIMEOUT_SECONDS)
        self.reader = self.socket.makefile("rb")
        self.send = self.socket.sendall
        self.send(first_bytes)

    def __exit__(self, *_):
        self.reader.close()
        self.socket.close()

    def frame(self):
        return self.reader.read(struct.unpack(">I", self.reader.read(4))[0])

    def reply(self):
        """The call's id, and its message or else its exception as `Class: text`."""
        header, rest = take_delimited(self.frame())
        header = decode(header)
        if 2 not in header:
            return header[1], decode(take_delimited(rest)[0])
        thrown = decode(header[2])
        return header[1], f"{thrown[1].decode().rsplit('.')[-1]}: {thrown[2].decode()}"

    def call(self, method, message=None):
        self.send(request(7, method, message))
        call_id, answer = self.reply()
        assert call_id == 7
        return answer

    def rest(self):
        """All that comes until the server closes the connection."""
        with contextlib.suppress(ConnectionResetError):
            return self.reader.read()
        return b""


def resident_bytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) << 10


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with Stele(tmp_path_factory.mktemp("stele")) as server:
        script = f"CREATE TABLE t (f); INSERT INTO t VALUES ('r', 'f:q', '{'v' * 100_000}');"
        command = [STELE, "shell", "--connect", server.native_address]
        subprocess.run(command, input=script, text=True, check=True, timeout=TIMEOUT_SECONDS)
        yield server


@pytest.fixture
def server(shared_server):
    """No test may harm a connection that was open before it."""
    with Peer(shared_server, greeting()) as bystander:
        before = bystander.call("GetClusterId")
        yield shared_server
        assert bystander.call("GetClusterId") == before


@pytest.fixture
def get_big_row(server):
    """The message of a Get for a row of 100 kB."""
    scan = {1: {1: 1, 2: "hbase:meta,,1"}, 2: {3: "t,,"}, 4: 1, 5: 1}
    with Peer(server, greeting("ClientService")) as peer:
        result = decode(peer.call("Scan", scan)[5])
    return {1: {1: 1, 2: decode(result[1])[1]}, 2: {1: "r"}}


def test_the_registry_names_this_server_for_everything(server):
    with Peer(server, greeting()) as peer:
        master = peer.call("GetActiveMaster")[1]
        assert (decode(master)[1], decode(master)[2]) == (b"127.0.0.1", server.port)
        assert peer.call("GetBootstrapNodes")[1] == master
        assert decode(peer.call("GetMasters")[1]) == {1: master, 2: 1}
        assert decode(peer.call("GetMetaRegionLocations")[1])[2] == master
        with Peer(server, b"Regist") as asker:
            assert asker.reply() == (NO_CALL, peer.call("GetClusterId"))
            assert asker.rest() == b""


def test_a_node_that_is_cut_off_never_has_clients_keep_to_it_alone(tmp_path):
    with running_cluster(tmp_path, nodes=0) as cluster:
        first, last = SimpleNamespace(port=steady_port()), SimpleNamespace(port=steady_port())
        for node in first, last:
            cluster.add_nodes(1, flags={"--hbase-port": node.port})
        with Peer(first, greeting()) as peer, Peer(first, greeting("MasterService")) as master:

            def is_refused():
                answer = peer.call("GetBootstrapNodes")
                assert isinstance(answer, str) or decode(answer[1])[2] == last.port
                return isinstance(answer, str)

            assert not is_refused()
            assert master.call("IsMasterRunning") == {1: 1}
            cluster.etcd.stop()
            wait_until(is_refused)
            for method in "GetActiveMaster", "GetMasters", "GetMetaRegionLocations":
                assert peer.call(method).startswith("IOException: this node")
            assert master.call("IsMasterRunning").startswith("IOException: this node")


def test_a_restart_changes_the_start_code_and_not_the_cluster_id(tmp_path):
    def identity():
        with Stele(tmp_path) as server, Peer(server, greeting()) as peer:
            answers = peer.call("GetClusterId"), decode(peer.call("GetActiveMaster")[1])[3]
            server.process.terminate()
            assert peer.rest() == b""
            assert server.process.wait(TIMEOUT_SECONDS) == 0
            return answers

    (first_id, first_code), (second_id, second_code) = identity(), identity()
    assert first_id == second_id
    assert first_code < second_code


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "Expected HEADER=HBas"),
        (b"HBas\x01\x50", "not 1"),
        (PREAMBLE + b"\x7f\xff\xff\xff", "over the limit"),
        (PREAMBLE + sized(b"\xff"), "header is malformed"),
        (greeting(more={6: "AES/CTR/NoPadding"}), "encrypted RPC"),
        (greeting() + sized(b""), "malformed"),
        (greeting() + sized(b"\x05\x08"), "malformed"),
        (greeting() + sized(delimited(b"\x0f")), "malformed"),
        (greeting() + sized(delimited(encode({1: 1, 4: 1})) + b"\x09"), "malformed"),
        (greeting() + sized(delimited(encode({1: 1, 5: {1: 9}})) + b"cells"), "malformed"),
        (greeting() + b"\xff" * 32, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_ends_its_connection(server, sent, words):
    with Peer(server, sent) as peer:
        call_id, thrown = peer.reply()
        assert call_id == NO_CALL
        assert thrown.startswith("FatalConnectionException: ") and words in thrown
        assert peer.rest() == b""


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (greeting("LockService"), "LockService"),
        (greeting("ClientService", {3: "org.example.Codec"}), "org.example.Codec"),
        (greeting("ClientService", {4: "org.example.Gzip"}), "org.example.Gzip"),
        (greeting("MasterService"), "Get.* of MasterService"),
    ],
    ids=["service", "codec", "compressor", "method"],
)
def test_what_is_not_supported_is_named_in_each_answer(server, sent, words):
    with Peer(server, sent) as peer:
        for _ in range(2):
            assert re.match(f"DoNotRetryIOException: .*{words}", peer.call("Get"))


def test_sasl_is_refused_in_its_own_framing(server):
    with Peer(server, b"Securi") as peer:
        assert peer.reply()[1].startswith("SecurityNotEnabledException")
        peer.send(b"HBas\x00\x51" + sized(b"token" * 50_000))
        assert peer.reader.read(4) == struct.pack(">I", 1)
        assert peer.frame().endswith(b".DoNotRetryIOException")
        assert b"SASL" in peer.frame()


def test_a_request_past_the_limit_is_refused_before_it_arrives_and_never_held(server):
    before = resident_bytes(server)
    header = delimited(encode({1: 9, 3: "GetClusterId"}))
    with Peer(server, greeting() + struct.pack(">I", MAX_REQUEST_BYTES + len(header))) as peer:
        peer.send(header)
        call_id, thrown = peer.reply()
        assert call_id == 9 and thrown.startswith("RequestTooBigException")
        for _ in range(256):
            peer.send(bytes(MAX_REQUEST_BYTES // 256))
        assert 1 in peer.call("GetClusterId")
        assert resident_bytes(server) - before < 32 << 20


def test_a_huge_descriptor_is_refused_before_it_is_parsed(server):
    families = encode({3: b""}) * (5 << 20)
    with Peer(server, greeting("MasterService")) as peer:
        assert peer.call("CreateTable", {1: families}).startswith("RequestTooBigException")


def test_a_size_that_is_only_claimed_takes_no_memory(server):
    before = resident_bytes(server)
    claim = greeting() + request(1, "GetClusterId") + struct.pack(">I", MAX_REQUEST_BYTES)
    with contextlib.ExitStack() as peers:
        for _ in range(20):
            assert peers.enter_context(Peer(server, claim + bytes(70_000))).reply()[0] == 1
        assert resident_bytes(server) - before < 32 << 20


def test_a_connection_may_end_anywhere(server):
    whole = greeting() + request(1, "GetClusterId")
    for size in range(len(whole) + 1):
        with Peer(server, whole[:size]) as peer:
            peer.socket.shutdown(socket.SHUT_WR)
            assert (peer.rest() != b"") == (size == len(whole))


def test_pipelined_calls_are_each_answered_once(server):
    methods = ["GetClusterId", "GetActiveMaster", "Unknown"]
    calls = b"".join(request(i, methods[i % 3]) for i in range(2000))
    with Peer(server, greeting() + calls) as peer:
        replies = dict(peer.reply() for _ in range(2000))
    assert sorted(replies) == list(range(2000))
    assert all(answer == replies[call_id % 3] for call_id, answer in replies.items())


def test_a_peer_that_takes_no_replies_holds_little_and_holds_up_nobody(server, get_big_row):
    before = resident_bytes(server)
    count = 4000
    with Peer(server, greeting("ClientService")) as slow:
        slow.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
        # Few enough bytes for the sockets to hold them all.
        slow.send(b"".join(request(i, "Get", get_big_row) for i in range(count)))
        with Peer(server, greeting("ClientService")) as other:
            for _ in range(200):
                assert len(other.call("Get", get_big_row)[1]) > 100_000
        assert resident_bytes(server) - before < count * 100_000 // 2
        assert all(len(slow.frame()) > 100_000 for _ in range(count))


def test_damaged_conversations_crash_nothing(server, get_big_row):
    chance = random.Random(1)
    scan = {1: {1: 1, 2: "hbase:meta,,1"}, 2: {3: "t,r,999", 4: "t,,", 15: 1}, 4: 5}
    conversations = [
        greeting() + request(1, "GetMetaRegionLocations") + request(2, "GetBootstrapNodes"),
        greeting("ClientService") + request(1, "Get", get_big_row) + request(2, "Scan", scan),
    ]
    answered = 0
    for _ in range(600):
        damaged = bytearray(chance.choice(conversations))
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(damaged))
            damaged[at : at + chance.choice([0, 1, 1, 1, 5])] = chance.randbytes(1)
        with Peer(server, damaged) as peer, contextlib.suppress(OSError):
            peer.socket.shutdown(socket.SHUT_WR)
            answered += peer.rest() != b""
    assert answered > 300


def test_the_java_client_finds_regions_and_hears_refusals(stele):
    run_java("WireChecks", stele.address)
