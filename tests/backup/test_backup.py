"""stele backup, restore and backups, on directories."""

import json
import random
import shutil

import pytest
from cli_programs import Server, error, run

SCRIPT = """
CREATE NAMESPACE shop; CREATE NAMESPACE '/shop/empty';
CREATE TABLE '/shop/orders' (f MAX_VERSIONS 2, n COUNTER, INDEX f) SPLITS ('m');
INSERT INTO '/shop/orders' VALUES ('a', 'f', 'one'), ('z', 'f', 'two'), ('z', 'n', '+5');
CREATE TABLE t (f); INSERT INTO t VALUES ('row', 'f', 'value');
CREATE TABLE nothing (f)
"""
LOOK = """
SELECT * FROM '/shop/orders' DISPLAY_TIMESTAMPS; SELECT f FROM '/shop/orders' WHERE f = 'two';
SHOW CREATE TABLE '/shop/orders'; SELECT * FROM t; SHOW TABLES; USE shop; GET LISTING
"""


def output(*arguments):
    """Standard error may have a line of progress."""
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def report(*arguments):
    return json.loads(output(*arguments, "--json"))


def hql(data, script):
    return output("shell", "--data", data, "-e", script)


def files_in(place):
    return sorted((place / "files").iterdir())


@pytest.fixture
def data(tmp_path):
    hql(tmp_path / "data", SCRIPT)
    return tmp_path / "data"


@pytest.fixture
def place(tmp_path):
    return tmp_path / "the backups"


@pytest.fixture
def backup(data, place):
    return lambda *flags, source=data: report("backup", "--data", source, "--to", place, *flags)


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new"


def test_a_backup_is_self_contained(data, place, backup, new):
    expected = hql(data, LOOK)
    assert backup()["tables"] == ["/nothing", "/shop/orders", "/t"]
    shutil.rmtree(data)
    moved = place.rename(place.with_name("moved"))
    (moved / "backups/.DS_Store").write_text("not a backup")
    assert output("restore", "--from", f"file://{moved}/", "--data", new).startswith("Restored 3")
    assert hql(new, LOOK) == expected
    assert output("check", "--data", new).splitlines()[-1].startswith("No problems")
    hql(new, "INSERT INTO '/shop/orders' VALUES ('z', 'n', '+1'); DELETE * FROM t WHERE ROW='row'")
    assert hql(new, "SELECT n FROM '/shop/orders'; SELECT * FROM t") == "z\tn\t6\n"


def test_a_later_backup_copies_only_new_files(data, place, backup, new):
    first = backup()
    assert (first["files"], first["copied_files"]) == (3, 3)
    assert backup()["copied_files"] == 0
    hql(data, "INSERT INTO t VALUES ('second', 'f', 'value')")
    third = backup()
    assert (third["files"], third["copied_files"], len(files_in(place))) == (4, 1, 4)
    assert backup("--full")["copied_files"] == 4

    output("restore", "--from", place, "--data", new, "--backup", first["id"])
    assert hql(new, "SELECT * FROM t") == "row\tf\tvalue\n"
    # Its files have other names now, and are known by what they hold.
    assert backup(source=new)["copied_files"] == 0


def test_files_of_one_name_and_size_are_not_confused(tmp_path, place, backup, new):
    ids = {}
    for value in ("left", "rite"):
        insert = f"INSERT INTO t VALUES ('2020-01-01 00:00:00', 'row', 'f', '{value}')"
        hql(tmp_path / value, f"CREATE TABLE t (f); {insert}")
        ids[value] = backup(source=tmp_path / value)["id"]
    assert len({file.stat().st_size for file in files_in(place)}) == 1
    assert "several databases" in error("restore", "--from", place, "--data", new)
    assert report("backups", "prune", place, "--keep", "1")["backups"] == []
    for value, id in ids.items():
        output("restore", "--from", place, "--data", new, "--backup", id, "--into", value)
        assert hql(new, f"SELECT * FROM '/{value}/t'") == f"row\tf\t{value}\n"


def flip(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 3] ^= 1
    file.write_bytes(content)


def cut(file):
    file.write_bytes(file.read_bytes()[:-1])


@pytest.mark.parametrize("harm", [flip, cut, lambda file: file.write_bytes(b"")])
@pytest.mark.parametrize("folder", ["files", "backups"])
def test_a_damaged_backup_is_refused_before_anything_is_changed(place, backup, new, folder, harm):
    backup()
    backup()
    victim = sorted((place / folder).iterdir())[-1]
    harm(victim)
    assert victim.name in error("restore", "--from", place, "--data", new)
    assert not new.exists()
    verified = run("backups", "verify", place)
    assert verified.returncode == 1 and victim.name in verified.stdout


def test_a_lost_file_is_named_and_the_next_backup_copies_it_again(place, backup, new):
    first = backup()
    victim = files_in(place)[0]
    victim.unlink()
    assert f"{victim.name} is missing" in error("restore", "--from", place, "--data", new)
    second = backup()
    assert second["copied_files"] == 1
    verdicts = json.loads(run("backups", "verify", place, "--json").stdout)
    assert {v["id"]: v["sound"] for v in verdicts} == {first["id"]: False, second["id"]: True}


def test_damage_in_the_database_is_not_backed_up(data, place):
    victim = max(data.glob("tables/*/*.cell"), key=lambda file: file.stat().st_size)
    flip(victim)
    assert victim.name in error("backup", "--data", data, "--to", place)
    assert "no complete backup" in error("backups", "verify", place)


def test_a_restore_replaces_nothing(data, place, backup):
    backup()
    hql(data, "INSERT INTO t VALUES ('row', 'f:later', 'x'); DROP TABLE '/shop/orders'")
    restore = ("restore", "--from", place, "--data", data)
    assert "table '/nothing' exists" in error(*restore)
    assert "is a table, where" in error(*restore, "--into", "t")
    assert "no table or namespace '/sho'" in error(*restore, "--table", "sho")
    assert report(*restore, "--table", "shop", "--into", "a/b")["tables"] == ["/a/b/shop/orders"]
    rest = report(*restore, "--skip-existing")
    assert (rest["tables"], rest["skipped_tables"]) == (["/shop/orders"], ["/nothing", "/t"])
    assert "later" in hql(data, "SELECT * FROM t")


def test_pruning_frees_what_only_old_backups_need(data, place, backup, new):
    old = backup()["id"]
    output("compact", "--data", data, "t")
    hql(data, "DROP TABLE '/shop/orders'")
    damaged, latest = backup()["id"], backup()["id"]
    cut(place / "backups" / damaged)
    assert damaged in error("backups", "prune", place, "--keep", "1")
    prune = ("backups", "prune", place, "--keep", "1", "--delete", damaged)
    planned = report(*prune, "--dry-run")
    assert len(report("backups", "list", place)) == 3
    assert report(*prune) == planned and planned["backups"] == [old, damaged]
    assert [line.split()[0] for line in output("backups", "list", place).splitlines()[1:]] == [
        latest
    ]
    assert len(files_in(place)) == 1
    output("restore", "--from", place, "--data", new)
    assert hql(new, "SHOW TABLES; SELECT * FROM t") == "nothing\nt\nrow\tf\tvalue\n"


@pytest.mark.parametrize("harm", [cut, lambda file: file.unlink()])
def test_pruning_does_not_count_a_backup_that_lacks_a_file(data, place, backup, harm):
    backup()
    whole = backup()["id"]
    shared = files_in(place)
    hql(data, "INSERT INTO t VALUES ('second', 'f', 'value')")
    broken = backup()["id"]
    (victim,) = set(files_in(place)) - set(shared)
    harm(victim)
    pruned = run("backups", "prune", place, "--keep", "1")
    assert pruned.returncode == 0 and broken in pruned.stderr and victim.name in pruned.stderr
    assert [one["id"] for one in report("backups", "list", place)] == [whole, broken]
    backup()
    assert report("backups", "prune", place, "--keep", "1")["backups"] == [whole, broken]


def test_a_database_does_not_collect_a_backup_among_its_own_files(data):
    place = data / "tables/safe"
    output("backup", "--data", data, "--to", place)
    hql(data, "DROP TABLE t PURGE")
    assert "is sound: 3 files" in output("backups", "verify", place)


@pytest.mark.parametrize("point", ["import-uploaded", "catalog-commit:exit:3"])
def test_a_restore_whose_server_dies_can_be_run_again(tmp_path, data, place, backup, new, point):
    backup()
    hql(new, "SHOW TABLES")
    failure = point if ":" in point else f"{point}:exit:2"
    off = [f"--{name}-port=off" for name in ("hbase", "thrift", "bigtable", "http")]
    server = Server(new, tmp_path / "log", [*off, "--induce-failure", failure], ())
    with server.process:
        try:
            error("restore", "--from", place, "--connect", server.address, "--timeout", "1s")
            assert server.wait() == 70
        finally:
            server.kill()
    output("restore", "--from", place, "--data", new)
    assert hql(new, LOOK) == hql(data, LOOK)


def test_a_file_of_many_parts_comes_back_whole(tmp_path, place, backup, new):
    rows = tmp_path / "rows.tsv"
    text = random.Random(1).randbytes(5 << 20).hex()
    lines = [f"{i:08}\tf\t{text[i : i + 4096]}\n" for i in range(0, len(text), 4096)]
    rows.write_text("#row\tcolumn\tvalue\n" + "".join(lines))
    hql(tmp_path / "big", f"CREATE TABLE t (f); LOAD DATA INFILE '{rows}' INTO TABLE t")
    assert backup(source=tmp_path / "big")["bytes"] > 9 << 20
    output("restore", "--from", place, "--data", new)
    assert hql(new, "SELECT * FROM t") == "".join(lines)


def test_settings_come_back_with_the_whole_database_only(tmp_path, data, place, backup, new):
    hql(data, "SET LIMIT compaction_rate = '77M'")
    backup()
    output("restore", "--from", place, "--data", new)
    assert "77" in hql(new, "SHOW LIMITS")
    output("restore", "--from", place, "--data", tmp_path / "part", "--table", "t")
    assert "77" not in hql(tmp_path / "part", "SHOW LIMITS")


def test_mistakes_are_named(tmp_path, data, place, new):
    assert "holds no complete backup" in error("restore", "--from", place, "--data", new)
    assert "holds no database" in error("backup", "--data", new, "--to", place)
    assert "is not a store's URL" in error("backup", "--data", data, "--to", "s3:/bucket")
    assert "it is empty" in error("backup", "--data", data, "--to", "")
    assert "no backup '../x'" in error(
        "restore", "--from", place, "--data", new, "--backup", "../x"
    )
    assert "--keep" in error("backups", "prune", place, "--keep", "0")
    assert "holds no complete backup" in error("backups", "prune", place, "--keep", "1")
    assert not new.exists() and not place.exists()
    (tmp_path / "file").touch()
    assert str(tmp_path / "file") in error("backup", "--data", data, "--to", tmp_path / "file")
