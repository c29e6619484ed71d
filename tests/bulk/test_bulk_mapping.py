"""Keys, timestamps, columns, rejects and reports, whatever the format."""

import json
import os
import pty
import random
import resource
import subprocess
import zlib
from datetime import UTC, datetime

import pytest
from bulk_harness import STELE, mapped, refusal, report, run

SHOPS = "shop,sku,price\noslo,42,9.50\nbergen,7,1.25\n"


def keys(*arguments):
    return [row for row, _ in mapped(*arguments)]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], ["oslo", "bergen"]),
        (["--key", "sku"], ["42", "7"]),
        (["--key", "shop, sku"], ["oslo#42", "bergen#7"]),
        (["--key", "sku", "--key", "shop", "--key-separator", "/"], ["42/oslo", "7/bergen"]),
        (["--key", "%-6shop,%04sku"], ["oslo  #0042", "bergen#0007"]),
        (["--key", "%3sku"], [" 42", "  7"]),
        (["--reverse-key"], ["olso", "negreb"]),
        (["--salt", 100], [f"{zlib.crc32(k.encode()) % 100:02}#{k}" for k in ("oslo", "bergen")]),
    ],
)
def test_keys(flags, expected, write):
    assert keys(write("a.csv", SHOPS), *flags) == expected


def test_a_default_key_that_repeats_gets_a_warning(write):
    path = write("a.csv", SHOPS + "oslo,8,3\noslo,9,4\n")
    (warning,) = report("import", path, "--dry-run")["warnings"]
    assert "taken to be 'shop', but 'oslo' comes more than once" in warning
    assert report("import", path, "--key", "shop", "--dry-run")["warnings"] == []


def test_records_with_ever_new_names_keep_their_columns_in_order(db, write):
    """More names than are remembered, among some that recur."""
    rng = random.Random(1)
    records = [
        {"id": str(i)} | {f"{rng.randrange(rng.choice([30, 10**9])):0200}": "v" for _ in range(9)}
        for i in range(3000)
    ]
    db.load(write("a.jsonl", "\n".join(map(json.dumps, records))), "--threads", 1)
    expected = sorted((record["id"], "main:" + name) for record in records for name in record)
    assert [cell[:2] for cell in db.cells()] == expected


def test_different_fields_never_give_one_key(write):
    path = write("a.csv", "a,b\nx#y,z\nx,y#z\nx\\,y#z\n")
    assert keys(path, "--key", "a,b") == ["x\\#y#z", "x#y#z", "x\\\\#y#z"]


def test_a_reversed_key_stays_text(write):
    assert keys(write("a.csv", "k,v\nbør日,1\n"), "--reverse-key") == ["日røb"]


def test_a_name_with_a_comma_can_be_the_key(write):
    assert keys(write("a.csv", 'n,"last, first"\n1,x\n'), "--key", "last, first") == ["x"]


def test_columns_move_and_go(write):
    flags = ["--column", "price=cost:eur", "--column", "sku=", "--column", "main:*=d"]
    assert mapped(write("a.csv", SHOPS), *flags)[0][1] == {"cost:eur": "9.50", "d:shop": "oslo"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--key", "id"], "no field 'id'. It has 'shop', 'sku', 'price'"),
        (["--key", "Sku"], "letter case"),
        (["--column", "cost=f"], "no field 'cost'"),
        (["--column", "price"], "FIELD=FAMILY"),
        (["--column", "price=main:sku"], "a.csv:2: fields 'sku' and 'price' would share a column"),
        (["--timestamp", "sku"], "a.csv:2: the unit of time '42' is not plain"),
        (["--timestamp", "sku", "--timestamp-format", "days"], "none of s, ms, us and ns"),
        (["--timestamp", "sku", "--time-zone", "Mars"], "--time-zone"),
        (["--query", "SELECT 1"], "--query is not for files"),
        (["--since", "2026-01-01"], "not for files"),
    ],
)
def test_mistakes_in_options(flags, message, write):
    assert message in refusal("import", write("a.csv", SHOPS), "--dry-run", *flags)


def test_a_header_in_capitals_gives_the_same_table(db, write):
    clean, capitals = (
        write("a.csv", SHOPS),
        write("b.csv", SHOPS.replace(SHOPS[:14], "SHOP,SKU,PRICE")),
    )
    db.load(clean, "--key", "sku", table="clean")
    assert "lower case" in db.load(capitals, "--key", "sku", table="other")["warnings"][0]
    assert db.rows("other") == db.rows("clean")
    assert "letter case" in db.load(capitals, "--key", "SKU", table="clean")["warnings"][0]
    assert db.versions("clean")["42"]["main:price"] == ["9.50", "9.50"]


NOON = int(datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()) * 10**9
SPELLINGS = {
    "2026-03-01T12:00:00Z": NOON,
    "2026-03-01 12:00:00.000000007": NOON + 7,
    "2026-03-01T13:30+01:30": NOON,
    "2026-03-01 12:00:00 UTC": NOON,
    "2026/03/01 12:00": NOON,
    "01.03.2026 12:00": NOON,
    "1 Mar 2026 12:00:00": NOON,
    "March 1, 2026 12:00 PM": NOON,
    "Sun, 01 Mar 2026 12:00:00 GMT": NOON,
    "01/Mar/2026:05:00:00 -0700": NOON,
    "2026-03-01": NOON - 12 * 3600 * 10**9,
    f"{NOON // 10**9}.25": NOON + 250 * 10**6,
    **{str(NOON // 10**digits): NOON for digits in (0, 3, 6, 9)},
}


def times(write, spellings, *flags):
    path = write("t.csv", "k,t\n" + "".join(f'x,"{text}"\n' for text in spellings))
    sample = report("import", path, "--timestamp", "t", "--dry-run", "--show", 99, *flags)["sample"]
    return [record["cells"][0]["timestamp"] for record in sample]


def test_spellings_of_a_time(write):
    assert dict(zip(SPELLINGS, times(write, SPELLINGS), strict=True)) == SPELLINGS
    flags = ["--timestamp-format", "%d/%m/%Y %H:%M", "--time-zone", "Europe/Oslo"]
    assert times(write, ["01/03/2026 13:00"], *flags) == [NOON]
    assert times(write, ["-2"], "--timestamp-format", "ms") == [-2 * 10**6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01/03/2026", "the day or the month first"),
        ("20260301", "is not plain"),
        ("202603011200", "is not plain"),
        ("2026-02-30", "is not a time"),
        ("9999-01-01", "outside the years"),
        ("", "'t' is missing or empty"),
    ],
)
def test_times_that_are_not_guessed(text, message, write):
    path = write("t.csv", f"k,t\nx,{text}\n")
    assert message in refusal("import", path, "--timestamp", "t", "--dry-run")


def test_timestamps_and_numbers_follow_the_table(db, write):
    db.hql("CREATE TABLE t (main, hits COUNTER) TIMESTAMP_UNIT ms")
    path = write("a.csv", "k,t,n\na,2026-03-01T12:00:00.0019Z,5\na,2026-03-01T11:00:00Z,-2\n")
    db.load(path, "--timestamp", "t", "--column", "n=hits", "--column", "t=")
    assert [cell[2] for cell in db.cells() if cell[1] == "main:k"] == [
        NOON + 10**6,
        NOON - 36 * 10**11,
    ]
    assert db.rows()["a"]["hits:n"] == "3"
    assert "a.csv:2: 'k' goes to a family of numbers" in db.refusal(path, "--column", "k=hits")


@pytest.fixture
def flawed(write):
    """Several chunks, with a record that lacks its key every 20,000 lines."""
    lines = [f"{n if n % 20000 else ''},{'v' * 40}{n}\n" for n in range(2, 70000)]
    return write("flawed.csv", "id,v\n" + "".join(lines))


def test_the_first_bad_record_is_named_and_nothing_changes(db, write, flawed):
    db.load(write("a.csv", "id,v\n1,old\n"))
    before = db.cells()
    assert "flawed.csv:20000: the key field 'id'" in db.refusal(flawed, "--threads", 4)
    assert db.cells() == before
    db.refusal(flawed, table="new")
    assert db.hql("SHOW TABLES") == b"t\n"


def test_rejects_can_be_mended_and_imported(db, flawed, tmp_path):
    rejects = tmp_path / "bad.csv"
    summary = db.load(flawed, "--rejects", rejects, "--threads", 4)
    assert (summary["records"], summary["rejected"]) == (69995, 3)
    reasons = (tmp_path / "bad.csv.reasons").read_text().splitlines()
    assert [line.split(":")[1] for line in reasons] == ["20000", "40000", "60000"]
    assert keys(rejects, "--key", "v") == ["v" * 40 + n for n in ("20000", "40000", "60000")]

    kept = rejects.read_bytes()
    at_home = {**os.environ, "HOME": str(tmp_path)}
    for name in (rejects, f"file://{rejects}", "~/bad.csv"):
        assert "is one of the inputs" in db.refusal(rejects, "--rejects", name, env=at_home)
        assert rejects.read_bytes() == kept
    assert "every record was rejected" in db.refusal(rejects, "--rejects", tmp_path / "again")


def test_a_dry_run_shows_the_plan_and_writes_nothing(db, write):
    result = run(
        "import", write("a.csv", SHOPS), "--table", "t", *db.where, "--dry-run", "--tablets", 2
    )
    shown = result.stdout.decode()
    assert result.returncode == 0, result.stderr
    for part in ("Key: shop", "'price' 'shop' 'sku'", "main:price = '9.50'", "Split points:\n  'o"):
        assert part in shown
    assert not db.where[1].exists()


def test_a_reports_columns_line_up_in_any_script(write):
    shown = run("import", write("a.jsonl", '{"id": 1, "été": [2]}\n'), "--dry-run").stdout.decode()
    assert "\nmain    new      1  'id'\nété     new      1  '[1]'\n" in shown


def test_printed_splits_can_be_given_to_an_import(db, write):
    path = write("a.csv", "k,v\n" + "".join(f"é\\{n * 7919 % 20000:05},v\n" for n in range(20000)))
    printed = run("splits", path, "--tablets", 4, "--sample", "25%").stdout
    summary = db.load(path, "--splits", write("splits.txt", printed))
    assert [tablet["start"] for tablet in db.tablets()[1:]] == printed.decode().splitlines()
    assert all(4500 < tablet["rows"] < 5500 for tablet in summary["tablets"])
    assert sum(tablet["rows"] for tablet in summary["tablets"]) == 20000


def test_a_terminal_is_shown_progress(db):
    near, far = pty.openpty()
    command = [STELE, "import", "-", "--format", "csv", "--table", "t", *db.where]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=far
    ) as job:
        os.close(far)
        job.stdin.write(b"k,v\n" + b"".join(b"%d,%s\n" % (n, b"v" * 1000) for n in range(12000)))
        job.stdin.flush()
        shown = b""
        while b"B/s" not in shown:
            shown += os.read(near, 1000)
        summary = job.communicate()[0]
    os.close(near)
    assert shown.startswith(b"reading")
    assert b"Imported 12000 records into new table /t: 12000 rows and 24000 cells" in summary


def test_a_first_field_that_only_happens_to_be_called_row_is_watched(db, write):
    [warning] = db.load(write("seats.csv", "row,seat\nA,1\nA,2\n"))["warnings"]
    assert "taken to be 'row', but 'A' comes more than once" in warning


def test_fields_that_are_moved_do_not_take_the_spelling_of_those_that_stay(db, write):
    db.load(write("a.csv", "id,Name\n1,a\n"))
    db.load(write("b.csv", "id,name\n1,b\n"), "--column", "main:*=d")
    assert db.rows() == {"1": {"main:id": "1", "main:Name": "a", "d:id": "1", "d:name": "b"}}


@pytest.mark.parametrize(
    ("name", "form", "item"),
    [
        ("a.jsonl", '{"id": 1, "NAME": [ITEMS 1]}', "1,"),
        ("a.xml", '<all><r id="1"><NAME>ITEMS</NAME></r><r id="2"/></all>', "<b/>"),
    ],
)
def test_a_huge_name_of_a_long_list_is_refused_without_a_copy_for_each_item(
    write, name, form, item
):
    path = write(name, form.replace("NAME", "x" * 10**6).replace("ITEMS", item * 20_000))

    def stop_a_runaway():
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    assert "is too long" in refusal("import", path, "--dry-run", preexec_fn=stop_a_runaway)
