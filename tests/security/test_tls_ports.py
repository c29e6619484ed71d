"""TLS on the ports of one server: what it carries, what it refuses, and new certificates."""

import os
import random
import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest
from bigtable_clients import Stubs, fresh_instance, refused, set_cell
from certificates import Authority, Pair, openssl
from cli_programs import SOURCES, STELE, TIMEOUT_SECONDS, error, output, run, wait_until
from cli_wire import HELLO, CallError, Client
from hbase_servers import FULL, Daemon
from security_rig import PORT_NAMES, Proxy, Served, ports_in, read_to_end
from thrift_clients import connect, failure

# Many records of TLS, and more than the sockets hold.
BIG = random.Random(0).randbytes(12 << 20)


@pytest.fixture(scope="module")
def tenants(ca):
    return Authority(ca.folder)


@pytest.fixture(scope="module")
def server(tmp_path_factory, ca, tenants, node):
    flags = [*node.flags(), "--tls-ca", ca.cert, "--tls-client-ca", tenants.cert]
    with Served(tmp_path_factory.mktemp("secure"), *flags) as running:
        yield running


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("plain")) as running:
        yield running


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, server, ca):
    """Its first server for Thrift is down."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        thrift = f"127.0.0.1:{closed.getsockname()[1]},{server.at('thrift')}"
        flags = ["--thrift", thrift, "--bigtable", server.at("bigtable")]
        with Proxy(tmp_path_factory.mktemp("proxy"), *flags, "--tls-ca", ca.cert) as running:
            yield running


@pytest.fixture
def stele_module(monkeypatch):
    monkeypatch.syspath_prepend(SOURCES / "python/src")
    return __import__("stele")


def status(address, *flags):
    return "status", "--connect", address, *flags


@contextmanager
def serving_as(pair):
    """The address of a server that only shakes hands, once."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*pair)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(TIMEOUT_SECONDS)

        def serve():
            with suppress(OSError):
                context.wrap_socket(listener.accept()[0], server_side=True).close()

        thread = threading.Thread(target=serve)
        thread.start()
        yield f"localhost:{listener.getsockname()[1]}"
        thread.join()


def test_big_values_cross_the_native_port_and_http(server, ca, stele_module, tmp_path):
    where = ["--connect", server.at("native"), "--tls-ca", ca.cert]
    text = BIG[: 6 << 20].hex()
    script = f"CREATE TABLE big (f); INSERT INTO big VALUES ('a', 'f:q', '{text}');"
    subprocess.run([STELE, "shell", *where], input=script, text=True, check=True)
    with stele_module.connect(server.at("http"), ca_file=ca.cert) as db:
        db.execute("INSERT INTO big VALUES ('b', 'f:q', ?)", text[::-1])
        assert [c.value for c in db.execute("SELECT * FROM big")] == [
            text.encode(),
            text[::-1].encode(),
        ]
    assert run("export", "big", *where).stdout.splitlines()[1:] == [f"a,{text}", f"b,{text[::-1]}"]


def test_big_values_cross_the_proxy(proxy):
    with closing(connect(proxy.ports["thrift"])) as connection:
        connection.create_table("wide", {"f": {}})
        connection.table("wide").put(b"r", {b"f:q": BIG})
        assert connection.table("wide").row(b"r") == {b"f:q": BIG}
    with Stubs(f"127.0.0.1:{proxy.ports['bigtable']}") as stubs:
        table = stubs.create_table(fresh_instance())
        table.write(b"r", set_cell("f", b"q", 1000, BIG))
        assert table.read() == [(b"r", "f", b"q", 1000, BIG)]


@pytest.mark.parametrize("piece", [1, 1 << 16])
def test_requests_may_come_a_byte_at_a_time_or_with_the_handshakes_end(server, ca, piece):
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = ca.trusting().wrap_bio(incoming, outgoing, server_hostname="localhost")
    with server.dial("http") as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def pump(step):
            while True:
                try:
                    return step()
                except ssl.SSLWantReadError:
                    while outgoing.pending:
                        connection.sendall(outgoing.read(piece))
                    assert (received := connection.recv(1 << 16))
                    incoming.write(received)

        pump(tls.do_handshake)
        for _ in range(3):
            tls.write(b"GET /healthz HTTP/1.1\r\n\r\n")
        replies = b""
        while replies.count(b"\r\n\r\nok\n") < 3:
            replies += pump(tls.read)


@pytest.mark.parametrize("name", PORT_NAMES)
def test_each_port_takes_tls_1_2_and_1_3_and_names_its_protocol(server, ca, name):
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        context = ca.trusting()
        context.maximum_version = version
        context.set_alpn_protocols(["h2", "http/1.1"])
        with server.dial(name, context) as connection:
            assert connection.version() == version.name.replace("_", ".")
            expected = {"bigtable": "h2", "http": "http/1.1"}.get(name)
            assert connection.selected_alpn_protocol() == expected


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_older_tls_is_refused(server, ca):
    context = ca.trusting()
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        server.dial("native", context)


@pytest.mark.parametrize("name", PORT_NAMES)
def test_tls_at_only_one_end_is_named(server, plain, ca, name):
    with server.dial(name) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert b"this port requires TLS" in read_to_end(connection)
        own = connection.getsockname()[1]
    server.await_log(f"{server.ports[name]} cannot serve 127.0.0.1:{own}: it does not use TLS")

    with pytest.raises(OSError):
        plain.dial(name, ca.trusting())
    logged = rf"port {plain.ports[name]} cannot serve \S+ it uses TLS, and this server does not"
    plain.wait_until(lambda: re.search(logged, plain.log()))


def test_real_clients_hear_of_that(server, plain, ca, stele_module):
    assert "this port requires TLS" in error(*status(server.at("native")))
    assert "it does not use TLS" in error(*status(plain.at("native"), "--tls-ca", ca.cert))
    with pytest.raises(stele_module.InvalidRequest, match="requires TLS: use https://"):
        stele_module.connect(server.at("http"))
    with closing(connect(server.ports["thrift"])) as connection:
        assert "this port requires TLS" in failure(connection.tables)
    with Stubs(server.at("bigtable")) as stubs, refused("UNAVAILABLE"):
        stubs.admin.ListTables(parent=fresh_instance())


def test_a_client_says_what_is_wrong_with_a_server(ca, stranger):
    for pair, words in [
        (ca.issue_node(days=-1), "its certificate has expired"),
        (stranger.issue_node(), "its certificate is signed by an unknown CA"),
        (ca.issue_node("DNS:other.test"), "does not have the host localhost"),
        # A user's name is not a host's.
        (ca.issue_node(None, name="localhost"), "does not have the host localhost"),
        (ca.issue_node(usage="clientAuth"), "lacks the extendedKeyUsage"),
    ]:
        with serving_as(pair) as address:
            assert words in error(*status(address, "--tls-ca", ca.cert))


def test_both_ends_say_what_is_wrong_with_a_client(server, ca, tenants, stranger, stele_module):
    def call(pair):
        return status(server.at("native"), "--tls-ca", ca.cert, *pair.flags())

    assert "refused our certificate: unknown CA" in error(*call(stranger.issue("alice")))
    server.await_log("its certificate is signed by an unknown CA")
    assert "refused our certificate" in error(*call(tenants.issue_node()))
    server.await_log("its certificate is for stele-node, but its CA may sign only for clients")
    output(*call(tenants.issue("alice")))
    output(*call(Authority(ca.folder, tenants).issue("alice")))

    cert, key = ca.issue("alice", days=-1)
    assert "expired at" in error(*call(Pair(cert, key)))
    with pytest.raises(stele_module.Unavailable, match="refused our certificate.*EXPIRED"):
        stele_module.connect(server.at("http"), ca_file=ca.cert, cert_file=cert, key_file=key)
    server.await_log("its certificate has expired")


def test_a_ca_of_tenants_makes_no_node_even_under_that_of_nodes(ca, node, tmp_path):
    below = Authority(tmp_path, ca)
    flags = [*node.flags(), "--tls-ca", ca.cert, "--tls-client-ca", below.cert]
    with Served(tmp_path / "stele", *flags) as server:
        call = status(server.at("native"), "--tls-ca", ca.cert)
        assert "refused our certificate" in error(*call, *below.issue_node().flags())
        output(*call, *node.flags())


def test_only_a_node_may_make_the_calls_between_nodes(server, ca, node):
    """That holds even without --auth."""
    pinned_files, permission_denied = 66, 16

    class Secured(Client):
        def __init__(self, connection):
            self.stream = connection.makefile("rwb")
            self.call(HELLO, b"stele", 1, 0, 0, b"", b"")

    for pair in (None, ca.issue("alice"), ca.issue_node(name="stele-node2"), node):
        with server.dial("native", ca.trusting(pair)) as connection:
            with pytest.raises(CallError) as raised:
                Secured(connection).call(pinned_files, 1)
            # A node gets as far as hearing that this server is in no cluster.
            assert (raised.value.code == permission_denied) == (pair is not node)


def test_bad_files_stop_a_server_from_starting(ca, node, tmp_path):
    def file(content):
        path = tmp_path / f"file{len(os.listdir(tmp_path))}"
        path.write_bytes(content)
        return path

    pem = node.cert.read_bytes()
    locked = openssl("pkey", "-in", node.key, "-aes128", "-passout", "pass:secret").encode()
    os.mkfifo(tmp_path / "pipe")
    for cert, key, words in [
        (node.cert, ca.key, "does not match the certificate"),
        (*ca.issue_node(days=-1), "expired at"),
        (node.cert, file(locked), "has a passphrase"),
        (node.key, node.cert, "holds no certificate in PEM format"),
        (node.cert, node.cert, "holds no private key"),
        (file(ssl.PEM_cert_to_DER_cert(pem.decode())), node.key, "no certificate in PEM format"),
        (file(pem + pem[:300] + pem[400:]), node.key, "has a damaged certificate"),
        (file(pem.decode().encode("utf-16")), node.key, "is in UTF-16"),
        (tmp_path / "missing", node.key, "No such file"),
        (tmp_path / "pipe", node.key, "is not a regular file"),
        ("", node.key, "it is empty"),
    ]:
        assert words in error("serve", "--data", tmp_path / "data", *Pair(cert, key).flags())
    assert "requires --tls-cert" in error("serve", "--data", tmp_path / "data", "--tls-ca", ca.cert)
    assert not (tmp_path / "data").exists()

    both = file(b"\xef\xbb\xbf" + (node.key.read_bytes() + pem).replace(b"\n", b"\r\n"))
    config = file(f"tls-cert = '{both}'\ntls-key = '{both}'\n".encode())
    with Served(tmp_path / "stele", "--config", config) as server:
        assert server.get("/healthz", ca.trusting()) == (200, "ok\n")


def test_certificates_are_replaced_without_a_restart(ca, stranger, node, tmp_path):
    own = Pair(shutil.copy(node.cert, tmp_path), shutil.copy(node.key, tmp_path))
    fresh = stranger.issue_node(days=100)

    def metric(trusted, name):
        return float(re.search(rf"(?m)^{name}\S* (\S+)", server.get("/metrics", trusted)[1])[1])

    def days_left(trusted):
        return round((metric(trusted, "stele_certificate_expiry_seconds") - time.time()) / 86400)

    with (
        Served(tmp_path / "stele", *own.flags()) as server,
        server.dial("http", ca.trusting()) as earlier,
    ):
        shutil.copy(fresh.cert, own.cert)
        server.await_log("keeps its old certificates: the key in")
        wait_until(lambda: metric(ca.trusting(), "stele_certificate_reload_failing") == 1)
        assert days_left(ca.trusting()) == 30

        shutil.copy(fresh.key, own.key)
        server.await_log("has new certificates")
        wait_until(lambda: metric(stranger.trusting(), "stele_certificate_reload_failing") == 0)
        assert days_left(stranger.trusting()) == 100
        output(*status(server.at("native"), "--tls-ca", stranger.cert))
        earlier.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert read_to_end(earlier).endswith(b"ok\n")


def test_stalled_handshakes_count_as_connections_and_hold_up_nobody(ca, node, tmp_path):
    with Served(tmp_path, *node.flags(), "--threads", "1") as server, ExitStack() as stack:
        call = status(server.at("native"), "--tls-ca", ca.cert, "--timeout", "5s")
        stalled = [stack.enter_context(server.dial(name)) for name in PORT_NAMES * 20]
        for connection in stalled:
            connection.sendall(b"\x16\x03\x01\x02\x00\x01")
        output(*call)
        assert server.get("/healthz", ca.trusting())[0] == 200
        if FULL:
            assert all(read_to_end(connection) == b"" for connection in stalled)
            assert "did not finish TLS's handshake in time" in server.log()
        server.process.terminate()
        assert server.process.wait(TIMEOUT_SECONDS) == 0


def test_a_port_at_its_limit_says_so(ca, node, tmp_path):
    command = ["prlimit", "--nofile=400", STELE, "serve", "--data", tmp_path, "--port", "0"]
    with Daemon(tmp_path / "log", [*command, *node.flags()]) as server, ExitStack() as stack:
        ports = ports_in(server.wait_until(lambda: "HTTP" in server.log() and server.log()))

        def fill(name, count):
            for _ in range(count):
                stack.enter_context(socket.create_connection(("127.0.0.1", ports[name])))

        call = status(f"127.0.0.1:{ports['native']}", "--tls-ca", ca.cert)
        for name in ("native", "http"):
            fill(name, 400 // 2 // len(ports))
        wait_until(lambda: "has its limit of 40 connections" in run(*call).stderr)
        plain = socket.create_connection(("127.0.0.1", ports["http"]), TIMEOUT_SECONDS)
        with ca.trusting().wrap_socket(plain, server_hostname="localhost") as connection:
            assert b"which is the limit" in read_to_end(connection)
        fill("native", 17)
        server.wait_until(lambda: "the port has its limit of connections" in server.log())


def test_going_beyond_loopback_needs_both_tls_and_auth_or_insecure(node, tmp_path):
    """Its directory cannot be made, so even a server that passed would never listen."""
    (tmp_path / "file").touch()
    serve = ["serve", "--data", tmp_path / "file/data", "--host"]
    for host in ("0.0.0.0", "::", "0", ""):
        for flags, words in [
            ([], "add --auth, --tls-cert and --tls-key, or else --insecure"),
            (node.flags(), "add --auth, or else --insecure"),
            (["--auth"], "add --tls-cert and --tls-key, or else --insecure"),
            (["--insecure"], "Not a directory"),
            (["--auth", *node.flags()], "Not a directory"),
        ]:
            assert words in error(*serve, host, *flags)
    for host in ("localhost", "127.0.0.2", "::1"):
        assert "Not a directory" in error(*serve, host)
    proxy = ["proxy", "--thrift", "localhost", "--tls-ca", tmp_path / "missing"]
    assert "is beyond loopback" in error(*proxy, "--host", "0.0.0.0")


def test_the_proxy_passes_on_why_it_cannot_connect(server, plain, ca, stranger, tmp_path):
    assert "--thrift or --bigtable is required" in error("proxy", "--tls-ca", ca.cert)
    assert "--tls-ca or STELE_TLS_CA is required" in error("proxy", "--thrift", server.at("thrift"))
    for address, flags, words in [
        (server.at("thrift"), stranger.issue("alice").flags(), "refused our certificate"),
        (server.at("bigtable"), [], "that port does not serve this protocol"),
        (plain.at("thrift"), [], "does not use TLS"),
    ]:
        with Proxy(tmp_path, "--thrift", address, "--tls-ca", ca.cert, *flags) as proxy:
            assert words in proxy.log()
            with closing(connect(proxy.ports["thrift"])) as connection:
                assert words in failure(connection.tables)


def test_the_proxy_stops_with_connections_open(server, ca, tmp_path):
    with (
        Proxy(tmp_path, "--thrift", server.at("thrift"), "--tls-ca", ca.cert) as proxy,
        closing(connect(proxy.ports["thrift"])) as connection,
    ):
        connection.tables()
        proxy.process.terminate()
        assert proxy.process.wait(TIMEOUT_SECONDS) == 0


def test_each_end_of_a_replication_has_credentials_of_its_own(server, plain, ca, monkeypatch):
    create = "CREATE TABLE {0} (f) CHANGE_STREAM 1 DAY; INSERT INTO {0} VALUES ('a', 'f', 'copied')"
    secure, other = server.at("native"), plain.at("native")
    output("shell", "--connect", other, "-e", create.format("up"))
    up = run("replicate", "up", "--once", "--from", other, "--connect", secure, "--tls-ca", ca.cert)
    assert up.returncode == 0, up.stderr

    with monkeypatch.context() as patch:
        patch.setenv("STELE_TLS_CA", str(ca.cert))
        assert "copied" in output("shell", "--connect", secure, "-e", "SELECT * FROM up")
        output("shell", "--connect", secure, "-e", create.format("down"))
        call = ["replicate", "down", "--once", "--from", secure, "--connect"]
        assert "this port requires TLS" in error(*call, secure, "--as", "again")
    down = run(*call, other, "--from-tls-ca", ca.cert)
    assert down.returncode == 0, down.stderr
    assert "copied" in output("shell", "--connect", other, "-e", "SELECT * FROM down")


def test_no_error_shows_a_token(server, ca, tmp_path):
    call = status(server.at("native"), "--tls-ca", ca.cert, "--auth-token-file")
    (tmp_path / "token").write_text("sesame and more\n")
    for argument, words in [("sesame", "cannot read"), (tmp_path / "token", "one word of ASCII")]:
        message = error(*call, argument)
        assert words in message and "sesame" not in message
