"""The shared stores on real servers: the contract of contract_test.cc, and refusals."""

import collections
import os
import re
import socket
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from store_proxy import Proxy
from store_servers import HERE, TIMEOUT_SECONDS, Hdfs, Minio, free_port

BUILD = Path(os.environ.get("STELE_BIN", HERE.parents[1] / "build/stele")).parent


def running(server):
    with server.process:
        try:
            server.wait()
            yield server
        finally:
            server.process.kill()


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    yield from running(Minio(tmp_path_factory.mktemp("minio")))


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    yield from running(Hdfs(tmp_path_factory.mktemp("hdfs")))


def run(program, *arguments, **variables):
    """Passes on none of the user's credentials, endpoints or proxies."""
    sanitizers = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
    result = subprocess.run(
        [BUILD / "tests" / program, *arguments],
        env={**sanitizers, "AWS_EC2_METADATA_DISABLED": "true", **variables},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def s3(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "testkey",
        "AWS_SECRET_ACCESS_KEY": "testsecret",
    }


def webhdfs(*ports):
    return "webhdfs://" + ",".join(f"127.0.0.1:{port}" for port in ports) + "/stele"


OWNER = {"HADOOP_USER_NAME": Path("/proc/self").owner()}


def check(program, tests, url, variables):
    output = run(program, f"--gtest_filter={tests}", STELE_TEST_STORE=url, **variables)
    assert re.search(r"PASSED  \] [1-9]", output)


def check_contract(url, variables):
    check("sharedstore/sharedstore_test", "Contract.*", url, variables)


def check_log(url, variables):
    check("objectlog/objectlog_test", "RealStore.*", url, variables)


def claim(url, variables):
    return run("sharedstore/claim_store", url, "ours", **variables)


class Faults:
    """Spoils every second request of each kind, in three ways by turns."""

    def __init__(self, port, kind_of, refusal):
        self.port, self.kind_of, self.refusal = port, kind_of, refusal
        self.counts = collections.Counter()
        self.lock = threading.Lock()

    def __call__(self, exchange):
        kind = (exchange.command, self.kind_of(exchange))
        with self.lock:
            turn = self.counts[kind] % 6
            self.counts[kind] += 1
        if turn == 0:
            exchange.forward(self.port)
        elif turn == 2:
            exchange.answer(*self.refusal(exchange))
        else:
            exchange.answer(*exchange.forward(self.port), cut=turn == 4)


def test_the_contract_holds_on_minio(minio):
    check_contract("s3://bucket", s3(minio.port))
    assert not list((minio.data / ".minio.sys/multipart").glob("*/*")), "an upload was left open"


def test_the_contract_holds_on_minio_when_replies_are_lost_refused_and_cut(minio):
    def kind_of(exchange):
        return (*re.findall(r"[?&]([\w-]+)=", exchange.path), exchange.headers["If-None-Match"])

    def refusal(exchange):
        status, name = 503, "SlowDown"
        if exchange.command == "POST":
            status, name = 200, "InternalError"
        elif "If-None-Match" in exchange.headers:
            status, name = 409, "ConditionalRequestConflict"
        return status, [], f"  <?xml version='1.0'?><Error><Code>{name}</Code></Error>".encode()

    faults = Faults(minio.port, kind_of, refusal)
    with Proxy(faults) as proxy:
        check_contract("s3://bucket", s3(proxy.server_port))
        check_log("s3://bucket", s3(proxy.server_port))
    assert faults.counts["POST", ("uploadId", None)] >= 4
    assert any("continuation-token" in kind for _, kind in faults.counts)


def test_a_log_lives_and_dies_on_minio_and_is_deleted_in_bulk(minio):
    methods = set()

    def decide(exchange):
        methods.add(exchange.command)
        exchange.answer(*exchange.forward(minio.port))

    check_log("s3://bucket", s3(minio.port))
    with Proxy(decide) as proxy:
        check_log("s3://bucket", s3(proxy.server_port))
    assert methods == {"GET", "PUT", "POST"}


def is_unsigned(exchange):
    return exchange.headers["x-amz-content-sha256"] == "UNSIGNED-PAYLOAD"


def test_minio_refuses_a_body_that_was_damaged_on_its_way_and_it_is_sent_again(minio):
    seen, refused = set(), set()

    def decide(exchange):
        damages = exchange.command == "PUT" and exchange.body and exchange.path not in seen
        seen.add(exchange.path)
        if damages:
            exchange.body = exchange.body[:-1] + bytes([exchange.body[-1] ^ 1])
        status, headers, body = exchange.forward(minio.port)
        if damages and status == 400:
            refused.add(("partNumber" in exchange.path, is_unsigned(exchange)))
        exchange.answer(status, headers, body)

    with Proxy(decide) as proxy:
        tests = "Contract.AnotherNodeReads*"
        check("sharedstore/sharedstore_test", tests, "s3://bucket", s3(proxy.server_port))
    has_crc = "sse4_2" in Path("/proc/cpuinfo").read_text()
    assert refused == {(False, has_crc), (True, has_crc)}


@pytest.mark.parametrize("setting", ["when_supported", "WHEN_REQUIRED"])
def test_bodies_stay_signed_unless_checksums_are_wanted_and_come_back(minio, setting):
    puts = []

    def decide(exchange):
        if exchange.command == "PUT":
            puts.append(exchange)
        status, headers, body = exchange.forward(minio.port)
        kept = [header for header in headers if "checksum" not in header[0].lower()]
        exchange.answer(status, kept, body)

    with Proxy(decide) as proxy:
        variables = {**s3(proxy.server_port), "AWS_REQUEST_CHECKSUM_CALCULATION": setting}
        assert claim(f"s3://bucket/{setting}", variables) == "ok"
    assert len(puts) > 1 and not any(map(is_unsigned, puts))
    if setting == "WHEN_REQUIRED":
        assert not any("x-amz-checksum-crc32c" in put.headers for put in puts)


def test_s3_refusals_name_their_cause(minio):
    good = s3(minio.port)
    assert claim("s3://bucket/refusals", good) == "ok"
    assert "NoSuchBucket" in claim("s3://absent", good)
    assert "SignatureDoesNotMatch" in claim("s3://bucket", {**good, "AWS_SECRET_ACCESS_KEY": "x"})
    assert "InvalidTokenId" in claim("s3://bucket", {**good, "AWS_SESSION_TOKEN": "x"})
    assert "when_required" in claim(
        "s3://bucket", {**good, "AWS_REQUEST_CHECKSUM_CALCULATION": "x"}
    )


def test_a_store_that_ignores_put_if_absent_is_refused_and_left_unmarked():
    stored = {}

    def decide(exchange):
        stored[exchange.path] = exchange.body
        exchange.answer(200, [], b"")

    with Proxy(decide) as proxy:
        outcome = claim("s3://bucket/careless", s3(proxy.server_port))
    assert "s3://bucket/careless ignores put-if-absent" in outcome
    assert all("/staging/" in path for path in stored)


def test_a_store_that_is_down_or_silent_is_named():
    def failure(url, port):
        return claim(url, {**s3(port), "IMPATIENT": "1"})

    port = free_port()
    assert re.search(f"PUT s3://bucket/.*port {port}", failure("s3://bucket", port))
    assert re.search(f"WebHDFS CREATE.*port {port}", failure(webhdfs(port), port))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        assert re.search("PUT s3://bucket/.*too slow", failure("s3://bucket", port))


def test_the_contract_holds_on_hdfs_past_a_dead_and_a_standby_name_node(hdfs):
    check_contract(webhdfs(free_port(), *hdfs.name_nodes), OWNER)


def test_the_contract_holds_on_hdfs_when_replies_are_lost_refused_and_cut(hdfs):
    def kind_of(exchange):
        return re.search(r"op=(\w+)", exchange.path)[1]

    def refusal(exchange):
        return 403, [], b'{"RemoteException": {"exception": "RetriableException"}}'

    first, second = (Faults(port, kind_of, refusal) for port in hdfs.name_nodes)
    with Proxy(first) as one, Proxy(second) as other:
        check_contract(webhdfs(one.server_port, other.server_port), OWNER)
    assert (first.counts + second.counts)["PUT", "RENAME"] > 100


def test_the_contract_holds_on_hdfs_while_name_nodes_fail_over(hdfs):
    every_so_many = threading.Semaphore(0)

    def relay(port):
        def decide(exchange):
            every_so_many.release()
            exchange.answer(*exchange.forward(port))

        return Proxy(decide)

    failovers = 0
    with (
        relay(hdfs.name_nodes[0]) as one,
        relay(hdfs.name_nodes[1]) as other,
        ThreadPoolExecutor() as pool,
    ):
        contract = pool.submit(check_contract, webhdfs(one.server_port, other.server_port), OWNER)
        contract.add_done_callback(lambda _: every_so_many.release(100))
        while not contract.done():
            for _ in range(100):
                every_so_many.acquire()
            hdfs.fail_over()
            failovers += 1
        contract.result()
    assert failovers >= 3


def test_a_log_lives_and_dies_on_hdfs(hdfs):
    check_log(webhdfs(*hdfs.name_nodes), OWNER)


def test_hdfs_refuses_a_stranger_by_name(hdfs):
    url = f"{webhdfs(*hdfs.name_nodes)}/{uuid.uuid4()}"
    assert claim(url, OWNER) == "ok"
    assert "AccessControlException: Permission denied" in claim(url, {"USER": "stranger"})


def test_the_data_node_syncs_what_is_put(hdfs):
    assert claim(f"{webhdfs(*hdfs.name_nodes)}/{uuid.uuid4()}", OWNER) == "ok"
    deadline = time.monotonic() + 60
    while hdfs.syncs() == 0:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_kerberos_is_named_as_unsupported():
    def decide(exchange):
        exchange.answer(401, [("WWW-Authenticate", "Negotiate")], b"<html>")

    with Proxy(decide) as proxy:
        assert "does not speak Kerberos" in claim(webhdfs(proxy.server_port), OWNER)
