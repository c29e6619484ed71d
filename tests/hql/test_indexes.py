"""What indexes save, as EXPLAIN shows it, and what adding one reports."""

import re

import pytest

ROWS = 1000


def load(shell, definition, options=""):
    lines = (f"r{n:03}\t{n:03}\t{n:03}\tPOINT({n} 0)\n" for n in range(ROWS))
    (shell.folder / "rows.tsv").write_text("#id\tf\th:q\tg\n" + "".join(lines))
    shell.output(
        f"CREATE TABLE t (f, h, g{definition}) {options};"
        "LOAD DATA INFILE 'rows.tsv' INTO TABLE t; COMPACT TABLE t"
    )


def explain(shell, rest):
    return shell.output(f"EXPLAIN SELECT f FROM t {rest}").decode()


def examined(report):
    return int(re.findall(r"rows examined +(\d+)", report)[-1])


def test_an_added_index_is_used_at_once(shell):
    load(shell, "")
    tests = {"f =^ '12'": "value", "INTERSECTS(g, 'BOX(10 0, 19 0)')": "spatial"}
    for test, kind in tests.items():
        assert examined(explain(shell, f"WHERE {test}")) == ROWS
        index = "INDEX f" if kind == "value" else "SPATIAL INDEX g"
        script = f"ALTER TABLE t ADD ({index}); EXPLAIN SELECT f FROM t WHERE {test}"
        report = shell.output(script).decode()
        assert report.startswith(f"search the {kind} index of ")
        assert report.endswith("returned 10 rows and 10 cells\n")
        assert examined(report) == 10
        assert examined(explain(shell, f"WHERE {test} NO_INDEX")) == ROWS


def test_the_bounds_of_a_column_make_one_search(embedded):
    load(embedded, ", INDEX f, INDEX h", "INDEX_NODE_SIZE 256")
    for tests in (
        "'500' <= h < '510'",
        "h:q >= '500' AND h:q < '510'",
        "h =^ '50' AND h < '510'",
        "f >= '400' AND f < '510' AND f > '499'",
    ):
        report = explain(embedded, f"WHERE {tests}")
        assert "returned 10 rows" in report
        assert examined(report) == 10, tests


def test_explain_counts_the_bytes_of_a_cold_search(embedded):
    load(embedded, ", SPATIAL INDEX g", "INDEX_NODE_SIZE 256")
    query = "EXPLAIN SELECT f FROM t WHERE NEAREST(g, 'POINT(500 1)', 3);"
    cold, warm, _ = embedded.output(query * 2).decode().split("returned 3 rows and 3 cells\n")
    for kind in ("index", "data"):
        line = re.search(rf"{kind} reads +[1-9]\d*, which fetched (\d+) bytes and used (\d+)", cold)
        assert 0 < int(line[2]) <= int(line[1])
        assert re.search(rf"{kind} reads +0\n", warm)


def test_explain_shows_each_step_of_a_join(shell):
    load(shell, ", SPATIAL INDEX g")
    query = "EXPLAIN SELECT a.f FROM t a JOIN t b ON INTERSECTS(a.g, b.g) WHERE a.ROW < 'r005'"

    def steps(options):
        """For each heading, its plan and the rows examined."""
        report = shell.output(f"{query} {options}").decode()
        assert report.endswith("\nreturned 5 pairs\n")
        found = re.findall(r"^(\S.*)\n  (.*)\n.*\n +rows examined +(\d+)", report, re.MULTILINE)
        return {heading: (plan, int(rows)) for heading, plan, rows in found}

    search = "search the spatial index of 'g'"
    assert steps("") == {
        "read 'a'": ("scan", 5),
        "choose how to read 'b'": (search, 0),
        "read 'b' for each row of 'a'": (search, 5),
    }
    assert steps("NO_INDEX") == {
        "read 'a'": ("scan", 5),
        "read 'b' for each block of rows of 'a'": ("scan", ROWS),
    }


def test_explain_groups_tablets_and_sums_scans(shell):
    splits = ", ".join(f"'r{n:03}'" for n in range(100, ROWS, 100))
    load(shell, ", INDEX f", f"SPLITS ({splits}) FIXED_TABLETS")
    report = explain(shell, "WHERE f = '123'")
    assert report.splitlines()[:3] == [
        "search the value index of 'f'",
        "  tablets        10: [start, 'r100') ['r100', 'r200') ['r200', 'r300') ...",
        "  rows examined  1",
    ]
    assert report.count("tablets") == 1

    report = explain(shell, "WHERE f > '' AND (ROW = 'r001' OR 'r500' <= ROW < 'r700')")
    assert re.findall(r"^\S.*", report, re.M) == [
        "scan",
        "search the value index of 'f'",
        "in all",
        "returned 201 rows and 201 cells",
    ]
    assert examined(report) == 201

    report = explain(shell, "WHERE (ROW =^ 'r01' OR ROW =^ 'r00')")
    assert "  tablets        1: " in report
    assert report.endswith("returned 20 rows and 20 cells, from 2 scans\n")
    assert explain(shell, "WHERE ROW < 'a' AND ROW > 'b'").startswith("read nothing")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("BEGIN; EXPLAIN SELECT * FROM t", "EXPLAIN cannot be part of a transaction"),
        ("EXPLAIN SELECT * FROM t INTO FILE 'x'", "EXPLAIN cannot be combined with INTO FILE"),
        ("EXPLAIN DELETE * FROM t WHERE ROW = 'r'", "expected SELECT"),
    ],
)
def test_what_explain_refuses(embedded, script, reason):
    assert reason in embedded.error(f"CREATE TABLE t (f); {script}")


def test_only_the_first_rows_without_shapes_are_named(embedded):
    load(embedded, "")
    result = embedded.run("ALTER TABLE t ADD (SPATIAL INDEX h)")
    *named, total = result.stderr.decode().splitlines()
    assert result.returncode == 0
    assert [line.split("'")[1] for line in named] == [f"r{n:03}" for n in range(20)]
    assert f"{ROWS} values in {ROWS} rows" in total
    assert embedded.output(total[total.index("SELECT") :]).count(b"\n") == ROWS
