"""--verify and --repair on versions, dated cells and numbers. test_bulk_mysql.py has whole rows."""

import pytest

KINDS = ("same", "missing", "extra", "differing")


def counts(db, *arguments, status=0):
    found = db.load(*arguments, "--verify", status=status)["verify"]
    return {kind: found[kind] for kind in KINDS if found[kind]}


def test_a_keys_records_are_versions_unless_the_last_replaces(db, write):
    file = write("a.csv", "k,a,b\nx,1,1\ny,5,5\nx,2,\n")
    db.load(file)
    assert counts(db, file) == {"same": 2}
    assert counts(db, file, "--replace", status=1) == {"same": 1, "differing": 1}
    db.load(file, "--replace", "--verify", "--repair")
    assert db.rows()["x"] == {"main:k": "x", "main:a": "2"}
    assert counts(db, file, status=1) == {"same": 1, "differing": 1}


def test_the_newest_dated_cell_counts_and_a_repair_keeps_older_ones(db, write):
    dump = write("a.dump", "#timestamp\trow\tcolumn\tvalue\n5\tr\tf\ta\n5\tr\tf\tb\n3\tr\tf\tc\n")
    db.load(dump)
    assert counts(db, dump) == {"same": 1}
    db.hql("INSERT INTO t VALUES ('r', 'f', 'later')")
    assert counts(db, dump, "--repair") == {"differing": 1}
    assert db.cells() == [("r", "f:", 5, "b"), ("r", "f:", 3, "c")]


def test_a_repair_is_not_hidden_by_a_version_from_the_future(db, write):
    file = write("a.csv", "k,a\nx,1\n")
    db.load(file)
    db.hql("INSERT INTO t VALUES ('2200-01-01', 'x', 'main:a', 'future')")
    assert counts(db, file, "--repair") == {"differing": 1}
    assert db.versions()["x"]["main:a"] == ["1", "1"]


@pytest.mark.parametrize(("settings", "first"), [("COUNTER", "5"), ("TIME_ORDER DESC", "7")])
def test_families_that_do_not_show_the_last_record(db, write, settings, first):
    db.hql(f"CREATE TABLE t (main, n {settings})")
    source = write("a.csv", "k,v\nx,7\nx,-2\n"), "--column", "v=n"
    db.load(*source)
    assert counts(db, *source) == {"same": 1}
    db.hql("DELETE n FROM t WHERE ROW = 'x'; INSERT INTO t VALUES ('x', 'n:v', '9')")
    assert counts(db, *source, "--repair") == {"differing": 1}
    assert db.versions()["x"]["n:v"] == [first]


def test_records_that_have_expired_are_not_missing(db, write):
    db.hql("CREATE TABLE t (main TTL 30 DAYS)")
    source = write("a.csv", "k,at\nold,2001-01-01\nnew,2200-01-01\n"), "--timestamp", "at"
    db.load(*source)
    assert list(db.rows()) == ["new"]
    assert counts(db, *source) == {"same": 2}


def test_a_family_that_the_table_lacks(db, write):
    db.hql("CREATE TABLE t (other); INSERT INTO t VALUES ('y', 'other', 'v')")
    file = write("a.csv", "k\nx\n")
    assert counts(db, file, status=1) == {"missing": 1}
    assert "no family 'main'" in db.refusal(file, "--verify", "--repair")


def test_a_repair_does_not_delete_the_rows_of_rejected_records(db, write, tmp_path):
    db.load(write("a.csv", "k,v\nx,1\ny,2\nz,3\n"))
    source = write("b.csv", "k,v\nx,1\ny,2,2\nz,3\n"), "--rejects", tmp_path / "r", "--verify"
    assert db.load(*source, status=1)["rejected"] == 1
    assert "nothing was repaired" in db.refusal(*source, "--repair")
    assert list(db.rows()) == ["x", "y", "z"]
