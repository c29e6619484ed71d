"""The indexes that an import declares, and builds as it writes."""

import random
import re

import pytest
from bulk_harness import dry, mapped, refused, report, run

INDEXES = ["--index", "word", "--qualifier-index", "main", "--point", "x,y"]


def places(count):
    """Only the first rows have a long word, so the index of words is not spread evenly."""
    chance = random.Random(8)
    for i in range(count):
        word = f"{'long' * 12}{chance.randbytes(12).hex()}" if i < count // 3 else f"w{i % 1000}"
        yield f"k{i:06}", word, chance.randrange(-1800, 1800) / 10, chance.randrange(-900, 900) / 10


def csv_of(records):
    return "id,word,x,y\n" + "".join(",".join(map(str, record)) + "\n" for record in records)


def searched_files(db, condition):
    plan = db.hql(f"EXPLAIN SELECT * FROM t WHERE {condition}").decode()
    return int(re.findall(r"files searched +(\d+)", plan)[-1])


# With little memory, the entries are sorted in the temporary directory.
@pytest.mark.parametrize("memory", ["256M", "8M"])
def test_files_come_with_their_indexes_in_even_tablets(db, write, memory):
    records = list(places(45_000))
    summary = db.load(write("a.csv", csv_of(records)), *INDEXES, "--tablets", 3, "--memory", memory)
    assert summary["indexes"] == ["INDEX word", "QUALIFIER INDEX main", "SPATIAL INDEX geometry"]
    tablets = db.tablets()
    sizes = [tablet["bytes"] for tablet in tablets]
    assert max(sizes) <= 1.05 * sum(sizes) / 3 and sum(sizes) == summary["file_bytes"]
    assert [tablet["files"] for tablet in tablets] == [1, 1, 1]
    assert report("check", *db.where)["problems"] == []
    for condition, holds in {
        "word = 'w7'": lambda word, x, y: word == "w7",
        "INTERSECTS(geometry, 'BOX(0 0, 9 9)')": lambda word, x, y: 0 <= x <= 9 and 0 <= y <= 9,
    }.items():
        rows = db.hql(f"SELECT word FROM t WHERE {condition} KEYS_ONLY").decode().split()
        assert rows == [row for row, *fields in records if holds(*fields)] != []
        assert searched_files(db, condition) == 3


def test_the_number_of_tablets_allows_for_the_indexes(db, write):
    db.load(write("a.csv", csv_of(places(45_000))), *INDEXES, "--split-size", "1M")
    sizes = [tablet["bytes"] / 2**20 for tablet in db.tablets()]
    assert 0.35 < sum(sizes) / len(sizes) < 0.55  # They are to start half full.


@pytest.mark.parametrize(
    "text, option, warning",
    [
        ('WKT,name\n"POINT (1 2)",a\n', "--spatial-index=WKT", "'WKT', which is a shape"),
        ("X,Y,name\n1,2,a\n", "--point=X,Y", "'X', which is a coordinate"),
    ],
)
def test_a_place_is_not_silently_taken_for_the_key(write, text, option, warning):
    command = ["import", write("a.csv", text), option, "--dry-run"]
    assert warning in run(*command).stderr.decode()
    assert run(*command, "--key", "name").stderr == b""


def test_a_table_keeps_its_indexes_and_new_families_get_theirs(db, write):
    path = write("a.csv", csv_of(places(3000)))
    db.hql("CREATE TABLE t (main, word, INDEX word, ACCESS GROUP words (word))")
    assert "ADD (QUALIFIER INDEX main)" in db.refusal(path, *INDEXES)
    assert db.load(path, "--point", "x,y")["indexes"] == ["INDEX word", "SPATIAL INDEX geometry"]
    assert searched_files(db, "word = 'w7'") == 1
    assert db.load(path, "--index", "word", "--verify")["verify"]["same"] == 3000


def test_an_option_names_a_family_or_a_simple_field(db, write):
    path = write("a.jsonl", '{"id": 1, "Land": "NO", "tags": ["a"]}')
    assert set(mapped(path, "--index", "land,tags")[0][1]) == {"main:id", "land:", "tags:[1]"}
    assert dry(path, "--index", "main")["indexes"] == ["INDEX main"]
    assert "one of 'main', 'tags'" in refused(path, "--index", "lnad")
    assert "--index: " in refused(path, "--index", "main:Land")
    # The table's rows have it in main, so it stays there.
    db.load(path)
    assert "no field would go" in db.refusal(path, "--index", "Land")
