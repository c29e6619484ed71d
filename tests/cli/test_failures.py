"""Whatever fails, an acknowledged write stays, a refused one does not, and none applies twice."""

import contextlib
import os
import random
import re
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from cli_programs import SOURCES, Server, error, output, run, wait_until
from cli_wire import (
    COMPACT,
    FLUSH,
    MERGE,
    OS,
    OUTCOME_UNKNOWN,
    RETRY_FLAG,
    SPLIT,
    SYNC,
    TAKE_SNAPSHOT,
    CallError,
    Client,
    add,
    put,
)

INDUCED_EXIT = 70
MANUAL = (SOURCES / "docs/testing.md").read_text()
POINTS = re.findall(r"`([a-z-]+)`", "".join(re.findall(r"(?m)^\| `[a-z]+-[^|]*", MANUAL)))


@pytest.fixture
def data(data, tmp_path):
    output("shell", "--data", data, "-e", "CREATE TABLE t (f, n COUNTER)")
    # The first server stores the database's id, which would use up a failure of the catalog.
    first = Server(data, tmp_path / "first.log", [], ())
    assert first.stop() == 0
    first.process.stdout.close()
    return data


class Writer:
    """Writes each row once, with a put and an addition, and remembers what it was told."""

    def __init__(self, client_id=1, value=b"v", durability=SYNC):
        self.client_id = client_id
        self.value = value
        self.durability = durability
        self.serial = 0
        self.acknowledged = set()
        self.unknown = set()

    def attach(self, server):
        self.client = Client(server)
        self.table = self.client.find(b"t")

    def row(self, serial):
        return f"{serial:06}-{self.client_id}"

    def send(self, serial, flags=0):
        operations = put(b"f", self.value) + add(b"n", 1)
        token = (self.client_id, serial)
        row = self.row(serial).encode()
        self.client.write(self.table, row, operations, token, self.durability, flags)
        self.acknowledged.add(serial)

    def write(self):
        self.serial += 1
        try:
            self.send(self.serial)
        except (CallError, ConnectionError) as failure:
            if isinstance(failure, ConnectionError) or failure.code == OUTCOME_UNKNOWN:
                self.unknown.add(self.serial)
            raise

    def write_until_cut_off(self):
        with contextlib.suppress(ConnectionError):
            while self.serial < 100_000:
                self.write()

    def verify(self, server):
        """Checks the table, then settles each unknown outcome by sending that write again."""
        self.attach(server)
        for _ in range(2):
            lines = server.hql(f"SELECT * FROM t WHERE ROW REGEXP '-{self.client_id}$'")
            found = {int(line[:6]) for line in lines.splitlines()}
            assert self.acknowledged <= found <= self.acknowledged | self.unknown
            value = self.value.decode()
            rows = map(self.row, sorted(found))
            assert lines == "".join(f"{row}\tf\t{value}\n{row}\tn\t1\n" for row in rows)
            while self.unknown:
                self.send(self.unknown.pop(), RETRY_FLAG)


def exercise(server, writer):
    """Reaches every failure point, and returns the messages of the calls that failed."""

    def split():
        writer.client.call(SPLIT, writer.table, writer.row(writer.serial - 1).encode())

    def merge():
        writer.client.call(MERGE, writer.table, writer.row(writer.serial - 2).encode())

    def flush():
        writer.client.call(FLUSH, writer.table, b"", b"")

    def compact():
        writer.client.call(COMPACT, writer.table, b"", b"")

    def snapshot():
        writer.client.call(TAKE_SNAPSHOT, b"t", b"s%d" % writer.serial, 0, 0, 0)

    failures = []
    writer.attach(server)
    write = writer.write
    steps = [write, write, flush, write, flush, compact, write, split, write, merge, write]
    for step in [*steps, snapshot] * 3:
        try:
            step()
        except CallError as failure:
            failures.append(str(failure))
        except ConnectionError:
            failures.append("hung up")
            try:
                writer.attach(server)
            except ConnectionError:
                break
    return failures


def assert_recovers(data, serve, writers):
    # Notes of the spare files that a crash leaves come first.
    assert output("check", "--data", data).splitlines()[-1].startswith("No problems")
    server = serve()
    for writer in writers:
        writer.verify(server)
    assert server.stop() == 0
    assert output("check", "--data", data).startswith("No problems")


def test_the_manual_names_every_point(data):
    message = error("shell", "--data", data, "--induce-failure", "nope:exit:1")
    assert sorted(message.strip().partition("choose from ")[2].split(", ")) == sorted(POINTS)


# These come once in the life of a server that writes little.
ONCE = {"log-new-segment", "recovery-replayed"}
# The others take a cluster, an import or a transaction.
EMBEDDED = [p for p in POINTS if not re.match("move-|log-rolled|log-seal|import-|txn-", p)]


@pytest.mark.parametrize("action", ["exit", "error"])
@pytest.mark.parametrize(
    ("point", "nth"), [(point, n) for point in EMBEDDED for n in ([1] if point in ONCE else [1, 3])]
)
def test_a_failure_point(data, serve, point, action, nth):
    writer = Writer()
    if point == "recovery-replayed":
        server = serve()
        writer.attach(server)
        writer.write()
        server.kill()

    server = serve(f"--induce-failure={point}:{action}:{nth}")
    failures = exercise(server, writer) if server.port else []
    if action == "exit":
        assert server.wait() == INDUCED_EXIT
        assert f"induced exit at {point}" in server.log()
    elif point == "recovery-replayed":
        assert server.wait() == 2
        assert f"induced failure at {point}" in server.log()
    else:
        if point == "reply-send":
            assert failures == ["hung up"]
        elif point == "catalog-committed":
            assert failures == []  # The engine reads back what became of its commit.
        else:
            assert f"induced failure at {point}" in "".join(failures) + server.log()
        wait_until(lambda: exercise(server, writer) == [])
        server.kill()
    assert_recovers(data, serve, [writer])


@pytest.mark.parametrize(
    ("point", "commits"), [("txn-prewritten", False), ("txn-decided", True), ("txn-resolved", True)]
)
def test_a_transaction_is_whole_or_absent_after_an_exit(data, point, commits):
    output("shell", "--data", data, "-e", "CREATE TABLE u (f)")
    inserts = "".join(f"INSERT INTO {table} VALUES ('r', 'f', 'v');" for table in "tu")
    failure = f"--induce-failure={point}:exit:1"
    ended = run("shell", "--data", data, failure, "-e", f"BEGIN; {inserts} COMMIT")
    assert ended.returncode == INDUCED_EXIT
    found = output("shell", "--data", data, "-e", "SELECT * FROM t; SELECT * FROM u")
    assert found == "r\tf\tv\n" * 2 * commits


def test_kill_under_writes(data, serve):
    choose = random.Random(1)
    writers = [Writer(i + 1, b"%d" % i * 300, [SYNC, OS][i % 2]) for i in range(4)]
    for _ in range(30 if os.environ.get("STELE_TEST_FULL") else 5):
        server = serve("--flush-size", "32K", "--split-size", "32K")
        for writer in writers:
            writer.verify(server)
        goal = sum(writer.serial for writer in writers) + choose.randrange(100, 1500)
        with ThreadPoolExecutor(len(writers)) as pool:
            running = [pool.submit(writer.write_until_cut_off) for writer in writers]
            try:
                wait_until(lambda goal=goal: sum(writer.serial for writer in writers) >= goal)
            finally:
                server.kill()
        for thread in running:
            thread.result()
    assert_recovers(data, serve, writers)
    assert len(output("tablets", "t", "--data", data).splitlines()) > 2


def test_a_file_that_cannot_grow_fails_writes_until_it_can(data, serve):
    server = serve()
    writer = Writer(value=random.Random(1).randbytes(100_000).hex().encode())
    writer.attach(server)
    writer.write()
    before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, before[1]))
    for _ in range(3):
        with pytest.raises(CallError, match="File too large|disk"):
            writer.write()
    assert server.hql("SELECT n FROM t LIMIT 1") == f"{writer.row(1)}\tn\t1\n"

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)
    wait_until(lambda: exercise(server, writer) == [])
    server.kill()
    assert_recovers(data, serve, [writer])


def test_the_shell_says_when_a_failed_write_may_stand(data):
    shell = ["shell", "--data", data, "-e"]
    doubts = 0
    for count in range(1, 4):
        insert = f"INSERT INTO t VALUES ('{count}', 'n', '1')"
        result = run(*shell, insert, "--induce-failure", f"log-sync:error:{count}")
        if "may have been made" in result.stderr:
            doubts += 1
        else:
            stored = output(*shell, f"SELECT * FROM t WHERE ROW = '{count}'")
            assert bool(stored) == (result.returncode == 0)
    assert doubts > 0
