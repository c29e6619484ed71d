"""What an import does with its records: tablets, versions, live tables, kills and reports."""

import json
import random
import re
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pexpect
import pytest
from bulk_harness import Db, report, run
from cluster_harness import running_cluster
from hbase_servers import FULL, STELE
from store_servers import TIMEOUT_SECONDS

INDUCED_EXIT = 70
LITTLE_MEMORY = ("--memory", "20M")
PREFIX = "https://example.org/a/long/prefix/that/most/keys/share/"


def csv_of(records, header="id,v"):
    return "\n".join([header, *(",".join(map(str, record)) for record in records)]) + "\n"


def numbered(count, value="x"):
    return {f"k{i:05}": f"{value}{i}" for i in range(count)}


def once(records):
    """What Db.versions gives after one import of them."""
    return {key: {"main:id": [key], "main:v": [value]} for key, value in records.items()}


def skewed(count, value_bytes):
    """Seven keys in ten share a prefix, and their values compress far better than the others."""
    chance = random.Random(6)
    for _ in range(count):
        key = chance.randbytes(6).hex()
        if chance.random() < 0.7:
            yield PREFIX + key, chance.randbytes(value_bytes // 16).hex() * 8
        else:
            yield chance.choice("aqz") + key, chance.randbytes(value_bytes // 2).hex()


def unevenness(tablets):
    sizes = [tablet["bytes"] for tablet in tablets]
    return max(sizes) * len(sizes) / sum(sizes)


def starts(tablets):
    return [tablet["start"] for tablet in tablets]


def assert_sound(db):
    assert report("check", *db.where)["problems"] == []


# The bigger input is spilled, and too big to be measured before it is written.
@pytest.mark.parametrize(("count", "value_bytes"), [(5000, 64), (40_000, 1024)])
@pytest.mark.parametrize("arrange", [sorted, list])
def test_skewed_keys_give_even_tablets(db, write, arrange, count, value_bytes):
    path = write("in.csv", csv_of(arrange(skewed(count, value_bytes))))
    summary = db.load(path, "--tablets", 24, *LITTLE_MEMORY)
    tablets = db.tablets()
    assert len(tablets) == 24 and unevenness(tablets) <= 1.05
    assert starts(summary["tablets"]) == starts(tablets)
    assert sum(tablet["rows"] for tablet in summary["tablets"]) == count
    assert (summary["spilled_bytes"] > 0) == (value_bytes > 64)
    assert db.load(path, "--verify")["verify"]["same"] == count
    assert_sound(db)


def test_a_row_is_never_cut(db, write):
    db.load(write("in.csv", csv_of([("a", 1), *(("b", i) for i in range(900))])), "--tablets", 24)
    assert starts(db.tablets()) == ["", "b"]


def test_tablets_go_by_size_unless_the_tables_are_fixed(db, write):
    path = write("in.csv", csv_of(skewed(4000, 1024)))
    db.hql("CREATE TABLE live (main); CREATE TABLE fixed (main) FIXED_TABLETS")
    for table in ("new", "live"):
        tablets = db.load(path, "--split-size", "1M", table=table)["tablets"]
        assert len(tablets) > 2 and all(tablet["bytes"] < 600_000 for tablet in tablets)
    assert len(db.load(path, "--split-size", "1M", table="fixed")["tablets"]) == 1


def test_given_splits_join_a_tables_own(db, write):
    records = numbered(300)
    path = write("in.csv", csv_of(records.items()))
    splits = write("splits", "\ufeffk002\r\n\r\nk001\r\nz\\xff\r\nk001\r\n")
    summary = db.load(path, "--splits", splits)
    assert starts(db.tablets()) == ["", "k001", "k002", "z\\xff"]
    assert [tablet["rows"] for tablet in summary["tablets"]] == [100, 100, 100, 0]
    db.hql("CREATE TABLE live (main) SPLITS ('k0015')")
    db.load(path, "--splits", splits, table="live")
    assert starts(db.tablets("live")) == ["", "k001", "k0015", "k002", "z\\xff"]
    assert db.versions("live") == once(records)


def test_printed_splits_are_even_and_can_be_given_back(db, write):
    path = write("in.csv", csv_of(skewed(20_000, 64)))
    printed = run("splits", path, "--tablets", 4, "--sample", "10%").stdout
    summary = db.load(path, "--splits", write("splits", printed), "--codec", "none")
    assert starts(summary["tablets"])[1:] == printed.decode().split()
    assert len(summary["tablets"]) == 4 and unevenness(summary["tablets"]) < 1.2


def test_versions_keep_input_order_through_files_runs_and_imports(db, write):
    chance = random.Random(6)
    records = [(f"k{chance.randrange(200)}", f"{i}{'x' * 1000}") for i in range(9000)]
    first, second = write("b.csv", csv_of(records[:5000])), write("a.csv", csv_of(records[5000:]))
    assert db.load(first, second, "--threads", 3, *LITTLE_MEMORY)["spilled_bytes"] > 0
    db.load(write("later.csv", csv_of(records[:9])))
    expected = {}
    for key, value in records + records[:9]:
        expected.setdefault(key, []).append(value)
    assert {key: row["main:v"] for key, row in db.versions().items()} == expected


def test_replace_leaves_no_stale_list_items(db, write):
    def load(*records):
        db.load(write("in.jsonl", "\n".join(map(json.dumps, records))), "--replace")

    db.hql("CREATE TABLE t (main, notes, ACCESS GROUP cold (notes))")
    load({"id": "a", "tags": [1, 2, 3]}, {"id": "b", "tags": [4, 5]}, {"id": "b", "tags": [6]})
    assert db.versions()["b"] == {"main:id": ["b"], "tags:[1]": ["6"]}
    db.hql("INSERT INTO t VALUES ('2200-01-01 00:00:00', 'a', 'notes', 'x'), ('c', 'notes', 'y')")
    load({"id": "a", "tags": [7]})
    db.hql("INSERT INTO t VALUES ('2001-01-01 00:00:00', 'a', 'notes', 'after')")
    expected = {
        "a": {"main:id": ["a"], "notes:": ["after"], "tags:[1]": ["7"]},
        "b": {"main:id": ["b"], "tags:[1]": ["6"]},
        "c": {"notes:": ["y"]},
    }
    assert db.versions() == expected
    db.hql("COMPACT TABLE t")
    assert db.versions() == expected


def test_families_keep_their_options(db, write):
    db.hql(
        "CREATE TABLE t (main, hits COUNTER, two MAX_VERSIONS 2, first TIME_ORDER DESC "
        "MAX_VERSIONS 1, brief TTL 1 DAYS, ACCESS GROUP a (hits), ACCESS GROUP b (two) "
        "COMPRESSOR 'zstd', ACCESS GROUP c (first) BLOCKSIZE 64, ACCESS GROUP d (brief));"
        "INSERT INTO t VALUES ('r', 'hits:hits', '+100')"
    )
    names = ["hits", "two", "first", "brief"]
    records = [("r", f"{year}-01-01", *[n] * 4) for n, year in enumerate([2002, 2001, 2200], 1)]
    path = write("in.csv", csv_of(records, ",".join(["id", "at", *names])))
    columns = [f"--column={name}={name}" for name in names]
    db.load(path, "--timestamp", "at", "--column", "at=", "--column", "id=", *columns)
    expected = {
        "hits:hits": ["106"],
        "two:two": ["1", "3"],
        "first:first": ["2"],
        "brief:brief": ["3"],
    }
    assert db.versions() == {"r": expected}
    db.hql("COMPACT TABLE t")
    assert db.versions() == {"r": expected}


def test_counters_that_expire_are_not_added_to(db, write):
    db.hql("CREATE TABLE t (main, n COUNTER TTL 1 DAYS)")
    arguments = [write("in.csv", "id,v\na,2\na,3\n"), "--column", "v=n"]
    db.load(*arguments)
    assert "counters that expire" in db.refusal(*arguments)
    assert db.rows()["a"]["n:v"] == "5"
    db.load(*arguments, "--replace")
    assert db.rows()["a"]["n:v"] == "3"


def test_an_import_is_newer_than_earlier_deletes_and_older_than_later_ones(db, write):
    db.hql("CREATE TABLE t (main); DELETE * FROM t WHERE ROW = 'a'")
    db.load(write("in.csv", "id,v\na,2001-01-01\nb,2001-01-01\n"), "--timestamp", "v")
    db.hql("DELETE * FROM t WHERE ROW = 'b'")
    assert db.versions() == once({"a": "2001-01-01"})


@pytest.mark.parametrize("codec", ["none", "zstd", "zlib"])
def test_a_new_table_gets_its_namespaces_and_codec(db, write, codec):
    records = numbered(50) | {"wide": "w" * 300_000}
    db.load(write("in.csv", csv_of(records.items())), "--codec", codec, table="a/b/t")
    assert f'COMPRESSOR "{codec}"' in db.hql("SHOW CREATE TABLE 'a/b/t'").decode()
    assert db.versions("a/b/t") == once(records)


def test_a_header_alone_makes_an_empty_table(db, write):
    assert db.load(write("in.csv", "id,v\n"))["rows"] == 0
    assert db.versions() == {}


POINTS = ["file-write", "import-uploaded:2", "import-attached", "import-committed"]
FAILURES = [(point, "exit", True) for point in [*POINTS, "split-committed:2"]]
FAILURES += [(point, "error", True) for point in POINTS[:2]]
FAILURES += [("catalog-committed:*", "exit", False)]
if FULL:
    FAILURES += [(point, "exit", True) for point in ("catalog-commit:*", "catalog-committed:*")]


@pytest.mark.parametrize(("point", "how", "live"), FAILURES)
def test_a_failed_import_leaves_all_or_nothing_and_finishes_when_run_again(
    tmp_path, write, point, how, live
):
    """With a star, it fails at each time that the point is reached, in turn."""
    records = numbered(300)
    arguments = [write("in.csv", csv_of(records.items())), "--tablets", 3]
    before = {"k00100a": {"main:v": ["old"]}} if live else {}
    after = before | once(records)
    name, _, count = point.partition(":")
    for nth in range(1, 100) if count == "*" else [count or 1]:
        db = Db("--data", tmp_path / f"db{nth}")
        if live:
            db.hql("CREATE TABLE t (main); INSERT INTO t VALUES ('k00100a', 'main:v', 'old')")
        failure = ["--induce-failure", f"{name}:{how}:{nth}"]
        result = run("import", *arguments, "--table", "t", *db.where, *failure)
        if b"Imported 300 records" in result.stdout:
            assert count == "*" and nth > 3
            assert db.versions() == after
            return
        assert result.returncode == (INDUCED_EXIT if how == "exit" else 2), result.stderr
        left = db.versions() if live else None
        resumed = db.load(*arguments)["resumed"]
        assert not live or left == (after if resumed else before)
        assert db.versions() == after, nth
        assert_sound(db)
    assert count != "*"


def test_a_commit_whose_answer_is_lost_counts_once(db, write):
    db.load(write("in.csv", "id,v\na,1\n"), "--induce-failure", "import-committed:error:1")
    assert db.versions() == once({"a": "1"})


def test_an_import_that_could_not_report_is_not_repeated(db, write):
    path = write("in.csv", "id,v\na,1\n")
    with open("/dev/full", "w") as full:
        command = [STELE, "import", path, "--table", "t", *db.where]
        assert subprocess.run(command, stdout=full, timeout=TIMEOUT_SECONDS).returncode == 2
    assert not db.load(write("other.csv", "id,v\nb,2\n"))["resumed"]
    assert db.load(path)["resumed"]
    assert db.versions() == once({"a": "1", "b": "2"})
    assert not db.load(path)["resumed"]
    assert db.versions()["a"]["main:v"] == ["1", "1"]


def test_rows_are_replaced_though_the_same_import_was_once_cut_short(db, write):
    first = write("first.csv", "id,v\na,1\n"), "--replace"
    failure = "--induce-failure", "import-committed:exit:1"
    assert run("import", *first, "--table", "t", *db.where, *failure).returncode == INDUCED_EXIT
    db.load(write("second.csv", "id,v\na,2\n"), "--replace")
    db.load(*first)
    assert db.versions() == once({"a": "1"})


def test_a_temporary_directory_that_cannot_take_the_runs_is_named(stele, write, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    db = Db("--connect", stele.native_address)
    arguments = [write("in.csv", csv_of(skewed(9000, 1024))), "--memory", "8M", "--temp-dir"]
    assert f"temporary directory '{tmp_path}/no'" in db.refusal(*arguments, tmp_path / "no")
    full = db.refusal(*arguments, tmp_path, preexec_fn=limit_files)
    assert f"temporary directory '{tmp_path}'" in full
    assert db.hql("GET LISTING") == b""
    assert db.load(*arguments, tmp_path, env={"TMPDIR": "/no/such/place"})["rows"] == 9000


def load_beside_writers(db, path, *options):
    """Returns what the writers were told was written."""
    stop = Event()

    def keep_writing(name):
        written = {}
        while not stop.is_set() or not written:
            keys = [f"k{i:05}{name}{len(written)}" for i in range(0, 3000, 100)]
            db.hql(";".join(f"INSERT INTO t VALUES ('{key}', 'own', '1')" for key in keys))
            written |= {key: {"own:": ["1"]} for key in keys}
        return written

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(keep_writing, name) for name in "ab"]
        try:
            db.load(path, *options)
        finally:
            stop.set()
    return writers[0].result() | writers[1].result()


def test_a_live_table_loses_no_write(stele, write):
    db = Db("--connect", stele.native_address)
    db.hql("CREATE TABLE t (own) SPLITS ('k01')")
    records = numbered(3000, "x" * 300)
    written = load_beside_writers(db, write("in.csv", csv_of(records.items())), "--tablets", 6)
    assert db.versions() == once(records) | written
    assert len(db.tablets()) == 6 and "k01" in starts(db.tablets())


def test_imports_that_race_to_make_a_table_all_land(stele, write):
    db = Db("--connect", stele.native_address)
    paths = [write(f"{name}.csv", csv_of([(name, 1)])) for name in "abcd"]
    with ThreadPoolExecutor() as pool:
        assert sum(summary["created"] for summary in pool.map(db.load, paths)) == 1
    assert db.versions() == once(dict.fromkeys("abcd", "1"))


def test_a_cluster_takes_imports_through_the_death_of_a_node(tmp_path, write):
    with running_cluster(tmp_path, nodes=2, store="minio", flags={"--lease": "1s"}) as cluster:
        db = Db("--connect", cluster.addresses())
        path = write("skewed.csv", csv_of(skewed(8000, 1024)))
        db.load(path, "--tablets", 24, table="even")
        tablets = db.tablets("even")
        assert unevenness(tablets) <= 1.05 and len({tablet["node"] for tablet in tablets}) == 2
        assert db.load(path, "--verify", table="even")["verify"]["same"] == 8000

        db.hql("CREATE TABLE t (own)")
        records = numbered(3000)
        path = write("in.csv", csv_of(records.items()))
        written = load_beside_writers(db, path, "--tablets", 4)
        assert db.versions() == once(records) | written

        for point in ("import-uploaded", "import-committed"):
            [doomed] = cluster.add_nodes(1, flags={"--induce-failure": f"{point}:exit:1"})
            through = Db("--connect", cluster.addresses([doomed, *cluster.nodes[:2]]))
            through.load(path, "--tablets", 6, table=point)
            assert doomed.wait() == INDUCED_EXIT
            assert db.versions(point) == once(records)
        assert_sound(db)


def test_the_summary_lists_rows_for_each_tablet(db, write):
    path = write("in.csv", "id,v\na,1\na,2\nb,3\nc,4\n")
    splits = write("splits", "b\n")
    result = run("import", path, "--table", "t", "--key", "id", "--splits", splits, *db.where)
    *lines, total = result.stdout.decode().splitlines()
    sizes = [str(tablet["bytes"]) for tablet in db.tablets()]
    assert [line.split() for line in lines] == [
        ["START", "END", "ROWS", "BYTES"],
        ["-", "'b'", "1", sizes[0]],
        ["'b'", "-", "2", sizes[1]],
    ]
    assert total.startswith("Imported 4 records into new table /t: 3 rows and 8 cells, ")
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_terminal_shows_a_bar_with_rate_and_time_left(db, write):
    """The import waits for its rejects to be read, part of the way through its input."""
    path = write("in.csv", csv_of([*numbered(30_000, "x" * 100).items(), *[("", "x" * 99)] * 9000]))
    script = 'mkfifo "$0"; (exec 3<"$0"; read -r _ </dev/tty; cat <&3 >/dev/null) & exec "$@"'
    fifo = path.with_name("rejects")
    command = [STELE, "import", path, "--table", "t", *db.where, "--rejects", fifo, "--threads", 1]
    words = map(str, ["-c", script, fifo, *command])
    with pexpect.spawn("sh", list(words), timeout=TIMEOUT_SECONDS) as terminal:
        terminal.expect(r"reading \[#+\.*\] +\d+%  [\d.]+ MB  [\d.]+ [kM]B/s  \d+ s left\x1b\[K\r")
        terminal.sendline()
        terminal.expect(pexpect.EOF)
        assert re.search(rb"\x1b\[KSTART .*Imported 30000 records", terminal.before, re.DOTALL)
    assert terminal.exitstatus == 0
