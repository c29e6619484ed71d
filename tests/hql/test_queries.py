"""What a file of cases cannot show: random queries, limits, zones, tablets and racing shells."""

import itertools
import random
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from operator import eq, ge, gt, le, lt
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

ROWS = ["a", "ab", "b", "ba", "c", "d", "e"]
FAMILIES = ["z", "two", "old"]
QUALIFIERS = ["", "p", "pq", "q"]
OPERATORS = {"=": eq, "<": lt, "<=": le, ">": gt, ">=": ge}
CREATE = """CREATE TABLE t (z, two MAX_VERSIONS 2, old TIME_ORDER DESC,
    ACCESS GROUP first (z)) SPLITS ('b', 'd');"""


class Cell(NamedTuple):
    row: str
    family: str
    qualifier: str
    time: int
    value: str

    def order(self):
        time = self.time if self.family == "old" else -self.time
        return self.row, FAMILIES.index(self.family), self.qualifier, time

    def line(self):
        column = f"{self.family}:{self.qualifier}".removesuffix(":")
        return f"{self.row}\t{column}\t{self.value}"


def groups(cells, fields):
    return [list(group) for _, group in itertools.groupby(cells, lambda cell: cell[:fields])]


def first_of_each(cells, fields, count):
    return [cell for group in groups(cells, fields) for cell in group[: count or None]]


def random_column(chance):
    """Like the next two, returns some HQL and the test on a cell that it stands for."""
    family, name = chance.choice(FAMILIES), chance.choice(QUALIFIERS)
    text, test = chance.choice(
        [
            ("", lambda _: True),
            (f":'{name}'", name.__eq__),
            (f":^'{name}'", lambda qualifier: qualifier.startswith(name)),
            (":/q$/", lambda qualifier: qualifier.endswith("q")),
        ]
    )
    return family + text, lambda cell: cell.family == family and test(cell.qualifier)


def random_interval(chance, of_cells):
    row, (symbol, compare) = chance.choice(ROWS), chance.choice(list(OPERATORS.items()))
    if not of_cells:
        if chance.random() < 0.2:
            return f"ROW =^ '{row}'", lambda cell: cell.row.startswith(row)
        return f"ROW {symbol} '{row}'", lambda cell: compare(cell.row, row)
    family, qualifier = chance.choice(FAMILIES), chance.sample(QUALIFIERS, chance.randrange(2))
    bound = (row, FAMILIES.index(family), *qualifier)
    text = f"CELL {symbol} '{row}', '{':'.join([family, *qualifier])}'"
    return text, lambda cell: compare(cell.order()[: len(bound)], bound)


def random_match(chance):
    (column, in_column), prefix = random_column(chance), chance.choice("xy")
    return f"{column} =^ '{prefix}'", lambda cell: in_column(cell) and cell.value[0] == prefix


def random_query(chance, cells):
    """Returns the column list, the rest of a SELECT, and the lines of each interval's rows."""

    def some(make, *counts):
        parts = [make() for _ in range(chance.choice(counts))]
        return [text for text, _ in parts], [test for _, test in parts]

    def any_of(tests):
        return lambda cell: not tests or any(test(cell) for test in tests)

    of_cells = chance.random() < 0.4
    columns, column_tests = some(lambda: random_column(chance), 0, 0, 1, 3)
    intervals, interval_tests = some(lambda: random_interval(chance, of_cells), 0, 1, 2, 3)
    matches, match_tests = some(lambda: random_match(chance), 0, 0, 0, 1, 2)
    predicates = [f"({' OR '.join(texts)})" for texts in (intervals, matches) if texts]
    names = ["MAX_VERSIONS", "LIMIT", "CELL_LIMIT", "CELL_LIMIT_PER_FAMILY"]
    names.append(chance.choice(["OFFSET", "CELL_OFFSET"]))
    options = {name: chance.randrange(1, 5) for name in names if chance.random() < 0.3}
    reverse = chance.random() < 0.3

    if chance.random() < 0.3:
        time, (symbol, compare) = chance.randrange(5), chance.choice(list(OPERATORS.items()))
        predicates.append(f"TIMESTAMP {symbol} {time}")
        cells = [cell for cell in cells if compare(cell.time, time)]
    cells = first_of_each(cells, 3, options.get("MAX_VERSIONS"))
    cells = [cell for row in groups(cells, 1) if any(map(any_of(match_tests), row)) for cell in row]
    cells = list(filter(any_of(column_tests), cells))
    for field, pattern in (("row", "[ae]"), ("value", "^x")):
        if chance.random() < 0.2:
            predicates.append(f"{field} REGEXP '{pattern}'")
            cells = [cell for cell in cells if re.search(pattern, getattr(cell, field))]

    direction = -1 if reverse else 1
    steps = interval_tests if intervals and not matches else [any_of(interval_tests)]
    rows = []
    for step in steps[::direction]:
        kept = first_of_each(filter(step, cells), 2, options.get("CELL_LIMIT_PER_FAMILY"))
        kept = sum(groups(kept, 1)[::direction][options.get("OFFSET") :], [])
        kept = kept[options.get("CELL_OFFSET") :][: options.get("CELL_LIMIT")]
        rows += groups(kept, 1)[: options.get("LIMIT")]
    words = ["FROM t", "WHERE" * bool(predicates), " AND ".join(predicates), "REVERSE" * reverse]
    words += [f"{name} {number}" for name, number in options.items()]
    return ", ".join(columns) or "*", " ".join(words), rows


def test_random_queries_agree_with_a_model(shell):
    chance = random.Random(2)
    keys = chance.sample(list(itertools.product(ROWS, FAMILIES, QUALIFIERS, range(5))), 150)
    written = [Cell(*key, f"{chance.choice('xy')}{key[-1]}") for key in keys]
    inserts = [
        f"INSERT INTO t VALUES ({c.time}, '{c.row}', '{c.family}:{c.qualifier}', '{c.value}');"
        for c in written
    ]
    columns = groups(sorted(written, key=Cell.order), 3)
    cells = [cell for versions in columns for cell in versions[: 2 if "two" in versions[0] else 9]]
    queries = [random_query(chance, cells) for _ in range(1500)]
    # Half of the cells are in files, and half in memory.
    script = [CREATE, *inserts[:75], "COMPACT TABLE t;", *inserts[75:]]
    script += [
        f"SELECT {what} {rest}; SELECT COUNT({what}) {rest}; SELECT COUNT(CELLS {what}) {rest};"
        "EXISTS TABLE t;"
        for what, rest, _ in queries
    ]
    answers = shell.output("\n".join(script)).decode().split("true\n")[:-1]
    for (what, rest, rows), answer in zip(queries, answers, strict=True):
        lines = [cell.line() for row in rows for cell in row]
        expected = [*lines, str(len(rows)), str(len(lines))]
        assert answer.splitlines() == expected, f"SELECT {what} {rest}"


@pytest.mark.parametrize("zone", ["Europe/Oslo", ":Europe/Oslo", "CET-1CEST,M3.5.0,M10.5.0/3"])
def test_times_are_local_however_the_zone_is_named(embedded, zone):
    embedded.zone = zone
    times = ["2024-01-15 12:00", "2024-07-15 12:00"]
    # The clocks skip 02:30 on the first of these days, and repeat it on the second.
    times += [f"2024-{day} 0{hour}:30" for day in ("03-31", "10-27") for hour in (1, 2, 3)]
    tuples = ",".join(f"('{time}', '{number}', 'f', '')" for number, time in enumerate(times))
    dump = embedded.output(f"CREATE TABLE t (f); INSERT INTO t VALUES {tuples}; DUMP TABLE t")
    oslo = ZoneInfo("Europe/Oslo")
    assert [int(line.split()[0]) // 10**9 for line in dump.splitlines()] == [
        datetime.fromisoformat(time).replace(tzinfo=oslo).timestamp() for time in times
    ]
    shown = embedded.output("SELECT * FROM t LIMIT 2 DISPLAY_TIMESTAMPS").decode()
    assert [line[:16] for line in shown.splitlines()] == times[:2]


@pytest.mark.parametrize("reverse", [False, True])
def test_a_long_list_of_rows_keeps_its_order_and_repeats(shell, reverse):
    rows = [f"{number:04}" for number in range(3000)]
    asked = rows[:2500] + rows[2499:] + rows[:1000:-1]
    tuples = ",".join(f"('{row}', 'f', '')" for row in rows)
    terms = " OR ".join(f"ROW = '{row}'" for row in asked)
    answer = shell.output(f"""CREATE TABLE t (f) SPLITS ('1500'); INSERT INTO t VALUES {tuples};
        SELECT * FROM t WHERE ({terms}) KEYS_ONLY {"REVERSE" * reverse}""")
    assert answer.decode().split() == (asked[::-1] if reverse else asked)


def test_a_script_in_utf16_is_refused_by_name(embedded):
    assert "the script is in UTF-16" in embedded.error("SHOW TABLES;".encode("utf-16"))


def test_splits_start_tablets(shell):
    shell.output("CREATE TABLE t (f) SPLITS ('m', 'c', 'm'); CREATE TABLE u LIKE t SPLITS ('x')")
    assert [tablet["start"] for tablet in shell.tablets("t")] == ["", "c", "m"]
    assert [tablet["start"] for tablet in shell.tablets("u")] == ["", "x"]


def listed(form, count, separator=", "):
    return separator.join(form.format(number) for number in range(count))


LIMITS = {
    "row key": (32767, lambda n: f"INSERT INTO t VALUES ('{'k' * n}', 'f', '')"),
    "qualifier": (65535, lambda n: f"INSERT INTO t VALUES ('k', 'f:{'q' * n}', '')"),
    "name": (255, lambda n: f"CREATE TABLE {'n' * n} (f)"),
    "families": (1024, lambda n: f"CREATE TABLE wide ({listed('f{}', n)})"),
    "matches": (32, lambda n: "SELECT * FROM t WHERE " + listed("f = '{}'", n, " AND ")),
    "regexp": (65536, lambda n: f"SELECT * FROM t WHERE VALUE REGEXP '[{'a' * (n - 2)}]'"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_exact_and_stated(shell, name):
    limit, statement = LIMITS[name]
    assert str(limit) in shell.error(f"CREATE TABLE t (f); {statement(limit + 1)}").split("\n")[0]
    assert shell.output(statement(limit)) == b""


def test_racing_shells_lose_no_addition_and_agree_on_a_claim(served):
    served.output("CREATE TABLE t (n COUNTER, owner TIME_ORDER DESC MAX_VERSIONS 1)")
    script = "INSERT INTO t VALUES ('r', 'owner', GUID()); SELECT owner FROM t;"
    script += "INSERT INTO t VALUES ('r', 'n', '1');" * 50
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(served.output, [script] * 4))) == 1
    assert served.output("SELECT n FROM t") == b"r\tn\t200\n"


def test_exactly_the_reserved_words_need_quotes(embedded):
    reserved = "ACCESS GROUP FROM INTO TABLE NAMESPACE CELLS VALUE REGEXP INDEX QUALIFIER"
    for word in reserved.split():
        assert "reserved word" in embedded.error(f"CREATE TABLE {word.lower()} (f)")
    free = "ROW CELL TIMESTAMP SELECT WHERE AND OR IF EXISTS LIKE WITH TO COUNT COUNTER TTL VERSION"
    free += " SPATIAL DIMENSIONS INTERSECTS WITHIN NEAREST JOIN ON AS LEFT EXPLAIN"
    for word in free.split():
        script = f"""CREATE TABLE {word} ({word}); INSERT INTO {word} VALUES ('r', '{word}', 'v');
            SELECT {word} FROM {word} WHERE {word}:* = 'v';
            DELETE {word} FROM {word} WHERE ROW = 'r'; DESCRIBE TABLE {word}; DROP TABLE {word}"""
        assert embedded.output(script).decode().startswith(f"r\t{word}\tv\nCREATE TABLE {word} (")
