"""Starting and stopping `stele serve`, the flags of all commands, and unwelcome connections."""

import contextlib
import random
import re
import resource
import signal
import socket

import pytest
from cli_programs import STELE, error, output, run, wait_until
from cli_wire import FLUSH, HELLO, OVERLOADED, PING, WRITE, CallError, Client, dial, encode, frame

FILL = "CREATE TABLE t (f); INSERT INTO t VALUES ('r', 'f', 'v')"


def test_the_banner_shows_how_to_connect(serve):
    server = serve()
    address = f"127.0.0.1:{server.port}"
    assert server.ready == f"ready on {address}, process {server.process.pid}\n"
    assert server.hql("SHOW TABLES") == ""
    assert server.stop() == 0
    assert re.sub(
        r"([=/]127.0.0.1:|, )\d+", r"\1PORT", server.process.stdout.read()
    ).splitlines() == [
        f"  shell     stele shell --connect '{address}'",
        f'  C++       stele::Connect("{address}")',
        "  HBase     "
        "hbase.client.registry.impl=org.apache.hadoop.hbase.client.RpcConnectionRegistry",
        "            hbase.client.bootstrap.servers=127.0.0.1:PORT",
        '  Python    happybase.Connection("127.0.0.1", PORT)',
        "  Bigtable  export BIGTABLE_EMULATOR_HOST=127.0.0.1:PORT",
        "  HTTP      http://127.0.0.1:PORT",
    ]


def test_the_banner_names_the_advertised_host_and_no_port_that_is_off(serve):
    server = serve("--advertise", "localhost", "--thrift-port", "off")
    assert server.stop() == 0
    banner = server.process.stdout.read()
    assert "bootstrap.servers=localhost:" in banner
    assert "BIGTABLE_EMULATOR_HOST=localhost:" in banner
    assert "happybase" not in banner


@pytest.mark.parametrize(
    "flag", ["--hbase-port", "--thrift-port", "--bigtable-port", "--http-port"]
)
def test_a_chosen_port_that_is_taken_is_an_error(data, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = error("serve", "--data", data, "--port", "0", flag, str(port))
    assert flag in message
    assert f"port {port}: Address already in use" in message


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_it_and_frees_the_port(serve, number):
    server = serve()
    server.hql(FILL)
    idle = Client(server)
    server.process.send_signal(number)
    assert server.wait() == 0
    with pytest.raises(ConnectionError):
        idle.call(PING)
    assert serve("--port", str(server.port)).hql("SELECT * FROM t") == "r\tf\tv\n"


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_standard_stream_is_not_reused_for_a_file(data, closed):
    script = FILL + "; SELECT * FROM t; SELECT * FROM nope"
    command = [STELE, "shell", "--data", data, "-e", script]
    assert run("-c", f'exec "$@" {closed}', "sh", *command, program="sh").returncode == 2
    assert re.fullmatch(r"process \d+ .*\n", (data / "LOCK").read_text())
    assert output("shell", "--data", data, "-e", "SELECT * FROM t") == "r\tf\tv\n"


def test_the_engine_flags_work_together(serve):
    server = serve("--memory", "16M", "--cache-size", "1M", "--direct-io")
    assert server.hql(FILL + "; COMPACT TABLE t; SELECT * FROM t") == "r\tf\tv\n"


def test_the_port_can_be_off(serve):
    server = serve(
        "--port",
        "off",
        "--hbase-port",
        "0",
        "--thrift-port",
        "0",
        "--bigtable-port",
        "off",
        "--http-port",
        "off",
    )
    assert server.ready.startswith("ready on no port")
    assert server.stop() == 0


def test_a_port_in_use_is_named(serve, tmp_path):
    server = serve()
    message = error("serve", "--data", tmp_path / "other", "--port", str(server.port))
    assert f"port {server.port}: Address already in use" in message
    assert server.hql("SHOW TABLES") == ""


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--port 65536", "'65536' is neither a port"),
        ("--port -1", "'-1' is neither a port"),
        ("--threads 0", "--threads"),
        ("--memory 15M", "minimum of 16 MiB"),
        ("--memory -1", "--memory"),
        ("--memory 1X", "--memory"),
        ("--memory 99999999999999999999", "--memory"),
        ("--memory 99999999999T", "--memory"),
        ("--flush-size 0", "cannot be 0"),
        ("--induce-failure nope:exit:1", "choose from log-write"),
        ("--induce-failure log-write:melt:1", "NAME:exit:N"),
        ("--induce-failure log-write:exit:-1", "NAME:exit:N"),
        ("--nope", "--nope"),
        ("stray", "stray"),
    ],
)
def test_a_bad_flag_creates_nothing(data, flags, complaint):
    port = [] if "--port" in flags else ["--port", "0"]
    assert complaint in error("serve", "--data", data, *port, *flags.split())
    assert not data.exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "Subcommands"),
        (["nope"], "nope"),
        (["serve"], "[--data,--etcd] is required"),
        (["serve", "--port", "0", "--data", ""], "empty"),
        (["shell", "--data", ""], "empty"),
        (["check", "--data", ""], "empty"),
        (["shell"], "--data"),
        (["shell", "--data", "DIR", "--index-cache-share", "0101"], "cannot keep 101%"),
        (["tablets", "--data", "DIR"], "table is required"),
        (["check", "--data", "DIR", "--connect", "/"], "--connect"),
        (["shell", "--connect", "/", "--memory", "1G"], "--memory requires --data"),
        (["shell", "--connect", "no address"], "HOST[:PORT]"),
        (["shell", "--data", "DIR", "--timeout", "0"], "--timeout: '0' is not from 1ms to 49d"),
        (["shell", "--data", "DIR", "--timeout", "50d"], "is not from 1ms to 49d"),
    ],
)
def test_a_bad_command_says_why(data, arguments, complaint):
    assert complaint in error(*(data if word == "DIR" else word for word in arguments))
    assert not data.exists()


@pytest.mark.parametrize("timeout", ["30000ms", "30s", "2m", "1h", "49d"])
def test_a_timeout_takes_every_unit(data, timeout):
    script = FILL + "; SELECT * FROM t"
    assert output("shell", "--data", data, "--timeout", timeout, "-e", script) == "r\tf\tv\n"


@pytest.mark.parametrize("command", ["serve", "bench", "import", "compact"])
def test_every_length_of_time_is_spelled_alike(command):
    usage = output(command, "--help")
    flags = re.findall(r"(--[a-z-]+) DURATION", usage)
    assert flags and "SECONDS" not in usage
    for flag in flags:
        for text in ("30", "1.5s", "30sec"):
            assert f"{flag}: '{text}' is not a duration such as" in error(command, flag, text)


def test_help_and_version():
    assert output("--version").startswith("stele 0.")
    assert "--induce-failure" in output("serve", "--help")


def test_a_client_names_the_server_that_is_not_there():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert f"{address}: Connection refused" in error("check", "--connect", address)


@pytest.mark.parametrize("command", ["serve --port 0", "shell", "tablets t", "check"])
def test_a_second_process_is_told_who_holds_the_directory(serve, data, command):
    server = serve()
    server.hql(FILL)
    holder = f"{data} is in use by process {server.process.pid} ('stele') on {socket.gethostname()}"
    assert holder in error(*command.split(), "--data", data)
    assert server.hql("SELECT * FROM t") == "r\tf\tv\n"


def test_the_hello_names_the_directory_even_if_the_id_cannot_be_stored(serve, data):
    def served_id(*flags):
        server = serve(*flags)
        hello = Client(server).hello
        assert server.stop() == 0
        assert hello[:-36] == encode(b"stele", 1, 0, 36)
        return hello[-36:], "lasts only until a restart" in server.log()

    output("shell", "--data", data, "-e", FILL)
    passing, warned = served_id("--induce-failure", "catalog-commit:error:1")
    assert warned
    stored, warned = served_id()
    assert stored != passing and not warned
    assert served_id() == (stored, False)
    data.rename(data.with_name("old"))
    assert served_id()[0] != stored


def test_garbage_closes_only_its_own_connection(serve):
    server = serve()
    server.hql(FILL)
    bystander = Client(server)
    hello = frame(HELLO, encode(b"stele", 1, 0, 0, b"", b""))
    noise = random.Random(1).randbytes
    for garbage in [
        b"GET / HTTP/1.1\r\n\r\n",
        bytes(64),
        noise(4096),
        frame(PING, b""),
        hello + b"\xff" * 4,
        hello + frame(WRITE, noise(100)),
        hello + frame(FLUSH, b"\xff" * 20),
    ]:
        with dial(server) as peer, contextlib.suppress(ConnectionResetError):
            peer.sendall(garbage)
            while peer.recv(4096):
                pass
        assert bystander.call(PING).read() == b""
    assert server.hql("SELECT * FROM t") == "r\tf\tv\n"
    assert server.stop() == 0


def fill_files(data, count):
    """Makes a table with a file in each of `count` tablets."""
    rows = [f"'r{i:03}'" for i in range(count)]
    values = ", ".join(f"({row}, 'f', 'v')" for row in rows)
    script = f"CREATE TABLE t (f) SPLITS ({', '.join(rows[1:])}); INSERT INTO t VALUES {values}"
    output("shell", "--data", data, "-e", script + "; COMPACT TABLE t")


def test_it_raises_the_soft_limit_on_open_files(serve, data):
    fill_files(data, 100)
    server = serve("--threads", "1", limits=["--nofile=32:512"])
    assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (512, 512)
    assert server.hql("SELECT COUNT(*) FROM t") == "100\n"


def test_a_hard_limit_that_is_too_low_is_an_error_and_not_damage(serve, data, monkeypatch):
    fill_files(data, 100)
    # UBSan checks an object's type through a pipe, and takes a lack of descriptors for a bad type.
    monkeypatch.setenv("UBSAN_OPTIONS", "halt_on_error=0")
    server = serve("--threads", "1", limits=["--nofile=64"])
    assert server.wait() == 2
    assert "Too many open files" in server.log()
    assert run("check", "--data", data).returncode == 0


def test_connections_leave_descriptors_for_the_engine(serve):
    server = serve("--threads", "1", limits=["--nofile=128"])
    server.hql(FILL)
    first = Client(server)
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(dial(server)) for _ in range(140)]
        assert b"limit of 12 connections" in silent[-1].recv(4096)
        with pytest.raises(CallError, match="limit of 12 connections") as refusal:
            Client(server)
        assert refusal.value.code == OVERLOADED
        first.call(FLUSH, first.find(b"t"), b"", b"")
    wait_until(lambda: run("check", "--connect", server.address).returncode == 0)
    assert server.stop() == 0
