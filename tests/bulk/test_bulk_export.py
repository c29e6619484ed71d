"""`stele export`, read back by Python's parsers and by `stele import`."""

import base64
import csv
import gzip
import io
import json
import os
import pty
import random
import resource
import subprocess

import pytest
from bulk_harness import FULL, Db, refusal, run
from hbase_servers import STELE, Stele

ESCAPES = {ord("\\"): "\\\\", ord("\n"): "\\n", ord("\t"): "\\t", 0: "\\0"}
TEXTS = {
    "a": {"main:name": 'say "hi", then;\tgo', "main:row": "r", "main:": "none", "main:x:y": "1"},
    "b\n": {"main:name": " two\r\nlines\\n ", "f:": "é😀\x01\x7f", 'f:q,"': '"'},
    "#c é": {"base64:YQ==": "v", "main:Name": "-5", "f:\0": "0", "main:base64": "\\N"},
}
BYTES = {
    "\udcff\0": {"f:\udcfe": "\udcc0\udc80", "main:\udce9": "\udced\udca0\udc80", "main:empty": ""}
}


def fill(db, rows, schema="(main, f, base64)"):
    lines = ["#row\tcolumn\tvalue"]
    for row, cells in rows.items():
        lines += ["\t".join(f.translate(ESCAPES) for f in (row, *cell)) for cell in cells.items()]
    script = f"CREATE TABLE t {schema}; LOAD DATA INFILE '-' INTO TABLE t"
    dump = "\n".join([*lines, ""]).encode(errors="surrogateescape")
    result = run("shell", *db.where, "-e", script, stdin=dump)
    assert result.returncode == 0, result.stderr


def export(db, *arguments):
    """Its stdout and stderr."""
    result = run("export", "t", *arguments, *db.where)
    assert result.returncode == 0, result.stderr
    return result.stdout, result.stderr.decode()


def decoded(text):
    return base64.b64decode(text).decode(errors="surrogateescape")


def column_named(name):
    return name if ":" in name else "main:" + name


def from_csv(data, separator=","):
    header, *lines = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=separator)
    assert header[0] == "row"
    return [
        (row, {column_named(n): v for n, v in zip(header[1:], values, strict=True) if v})
        for row, *values in lines
    ]


def from_json(data):
    rows = []
    for line in data.decode().split("\n")[:-1]:
        fields = [
            (
                decoded(name[7:]) if name.startswith("base64:") else name,
                value if isinstance(value, str) else decoded(value["base64"]),
            )
            for name, value in json.loads(line).items()
        ]
        assert fields[0][0] == "row"
        rows.append((fields[0][1], {column_named(name): value for name, value in fields[1:]}))
    return rows


def unpack(path):
    if path.suffix == ".zst":
        return subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.mark.parametrize(
    ("name", "parse", "rows"),
    [
        ("t.csv", from_csv, TEXTS),
        ("t.tsv.gz", lambda data: from_csv(data, "\t"), TEXTS),
        ("t.jsonl.zst", from_json, TEXTS | BYTES),
    ],
)
def test_round_trip(db, tmp_path, name, parse, rows):
    fill(db, rows)
    assert "warning" not in export(db, tmp_path / name)[1]
    assert dict(parse(unpack(tmp_path / name))) == rows
    db.load(tmp_path / name, table="copy")
    assert db.rows("copy") == rows


@pytest.mark.parametrize("unit", ["ns", "ms", "raw"])
def test_a_dump_is_what_hql_writes(db, tmp_path, unit):
    fill(db, TEXTS | BYTES, f"(main, n COUNTER, f, base64) TIMESTAMP_UNIT {unit}")
    db.hql(f"""INSERT INTO t VALUES (5000000, 'a', 'main:name', 'older'), ('a', 'n', '-3');
        DUMP TABLE t INTO FILE '{tmp_path}/hql'""")
    assert export(db, "--format", "dump") == ((tmp_path / "hql").read_bytes(), "")


def test_what_a_format_cannot_hold_is_counted(db):
    fill(db, BYTES, "(main, f, n COUNTER)")
    db.hql("""INSERT INTO t VALUES ('2001-01-01', 'r', 'f', 'a'), ('2003-01-01', 'r', 'f', 'c'),
        ('2002-01-01', 'r', 'f', 'b'), ('r', 'n:x', '+7'), ('r', 'n:x', '-9')""")
    data, warnings = export(db)
    assert data == (
        b"row,empty,\xe9,f:,f:\xfe,n:x\nr,,,c,,-2\n" + b'"\xff\0","",\xed\xa0\x80,,\xc0\x80,\n'
    )
    for loss in ("5 field(s) are not UTF-8", "1 cell(s) have other versions"):
        assert loss in warnings
    data, warnings = export(db, "--format", "jsonl")
    assert from_json(data)[0] == ("r", {"f:": "c", "n:x": "-2"})
    assert warnings.count("warning") == 1 and "1 cell(s) have other versions" in warnings


def test_formulas_stay_text_unless_it_must_be_exact(db):
    rows = {"=1+1": {"main:@a": '\t=f("x")', "main:b": "-1.5", "main:c": "+1", "main:d": "007"}}
    rows["=1+1"] |= {"main:e": "'=2", "main:f": "'tis"}
    fill(db, rows)
    data, warnings = export(db)
    assert data == b"""row,main:@a,b,c,d,e,f\n'=1+1,"'\t=f(""x"")",-1.5,'+1,007,''=2,'tis\n"""
    assert "4 field(s) got a leading apostrophe" in warnings
    assert "apostrophes" in db.load("-", table="guarded", stdin=data)["warnings"][0]
    data, warnings = export(db, "--exact")
    assert (dict(from_csv(data)), warnings) == (rows, "")
    db.load("-", "--exact", table="exact", stdin=data)
    assert db.rows("guarded") == db.rows("exact") == rows


@pytest.mark.parametrize("kind", ["csv", "tsv", "jsonl", "dump"])
@pytest.mark.parametrize("seed", range(30 if FULL else 2))
def test_any_text_comes_back(db, kind, seed):
    rng = random.Random(seed)
    atoms = [*"\"' ,;|\t\r\n=-@:#\\\0é1a", "row", "\ufeff", "\u00a0"]

    def word():
        return "".join(rng.choices(atoms, k=rng.choice([0, 1, 1, 2, 4])))

    columns = [rng.choice(["main:", "main:", "f:"]) + word() for _ in range(rng.choice([1, 2, 12]))]
    rows = {
        word() or "k": {rng.choice(columns): word() for _ in range(rng.randint(1, 5))}
        for _ in range(rng.choice([2, 200]))
    }
    fill(db, rows)
    db.load("-", table="copy", stdin=export(db, "--format", kind)[0])
    assert db.rows("copy") == rows


def test_rows_and_columns_can_be_chosen(db):
    keys = ["a", "b1", "b2", "b3", "c"]
    cells = {"main:x": "1", "main:y": "2", "f:p": "3", "f:q": "4"}
    fill(db, dict.fromkeys(keys, cells), "(main, f) SPLITS ('b2', 'c')")
    for options, expected in [
        (["--start", "b2"], keys[2:]),
        (["--end", r"b\x32"], keys[:2]),
        (["--prefix", "b", "--start", "b2"], ["b2", "b3"]),
        (["--prefix", "z"], []),
    ]:
        assert [row for row, _ in from_csv(export(db, *options)[0])] == expected
    chosen = "--end", "b", "--columns", "y,f,main:none,f:p"
    assert export(db, *chosen)[0] == b"row,y,f:p,f:q,none\na,2,3,4,\n"
    assert (
        export(db, *chosen, "--format", "jsonl")[0] == b'{"row":"a","f:p":"3","f:q":"4","y":"2"}\n'
    )


def test_mistakes_are_named_and_leave_nothing(db, tmp_path):
    fill(db, {"r": {f"f:{i}": "v" for i in range(16384)}})
    (out := tmp_path / "out").mkdir()
    for arguments, cause in [
        (["t", out / "a.csv"], "--format jsonl"),
        (["t", out], "--format jsonl"),
        (["absent", out / "a.csv"], "does not exist"),
        (["t", out / "a.xlsx"], "give --format"),
        (["t", "--format", "xml"], "is not csv"),
        (["t", "--columns", "g:q"], "no family 'g'"),
        (["t", "--start", "b", "--end", "a"], "no possible row"),
        (["t", out / "absent/a.csv"], "No such file"),
        (["t", tmp_path], "not empty"),
        (["t", "/dev/full", "--format", "dump"], "No space left"),
    ]:
        assert cause in refusal("export", *arguments, *db.where)
    assert list(out.iterdir()) == []


def test_a_terminal_gets_no_control_characters(db):
    fill(db, {"r": {"main:a": "\x1b[2J"}})
    screen, device = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(device, "wb") as terminal:
        subprocess.run([STELE, "export", "t", *db.where], stdout=terminal, check=True)
        assert shown.readline() + shown.readline() == b'row,a\r\nr,"?[2J"\r\n'


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    """A server whose table has a tablet of many blocks, some empty ones, and many small ones."""
    seeded = random.Random(6)
    rows = {f"{i:05}": {f"main:c{i % 7}": seeded.randbytes(300).hex()} for i in range(12000)}
    rows["00500"] |= {f"f:{i}": "w" * 30_000 for i in range(100)}
    splits = ["!", *(f"{i:05}" for i in range(9000, 12000, 100)), "x", "y"]
    with Stele(tmp_path_factory.mktemp("big")) as server:
        db = Db("--connect", server.native_address)
        fill(db, rows, f"(main, f) SPLITS ({str(splits)[1:-1]})")
        yield db, list(rows.items()), len(splits) + 1


@pytest.mark.parametrize("threads", [1, 5])
def test_many_tablets_come_in_order(big, tmp_path, threads):
    db, rows, _ = big
    assert from_csv(export(db, "--threads", threads)[0]) == rows
    path = tmp_path / "t.dump.zst"
    assert export(db, path, "--threads", threads)[1].startswith("Exported 12000 rows")
    assert unpack(path).partition(b"\n")[2] == db.hql("DUMP TABLE t")


def test_a_directory_gets_a_whole_file_for_each_tablet(big, tmp_path):
    db, rows, tablets = big
    export(db, f"{tmp_path}/out/", "--format", "csv.gz", "--threads", 3)
    parts = sorted((tmp_path / "out").iterdir())
    assert [part.name for part in parts] == [f"part-{i:06}.csv.gz" for i in range(tablets)]
    assert [row for part in parts for row in from_csv(unpack(part))] == rows
    assert db.load(tmp_path / "out/*", "--verify")["verify"]["same"] == len(rows)


def test_a_failed_export_leaves_the_old_file(big, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

    db, rows, _ = big
    old = tmp_path / "t.jsonl"
    old.write_text("old")
    old.chmod(0o600)
    for path in (old, f"{tmp_path}/parts/"):
        assert "too large" in refusal("export", "t", path, *db.where, preexec_fn=limit_files)
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "parts", old]
    assert old.read_text() == "old"
    export(db, old)
    assert (from_json(old.read_bytes()), os.stat(old).st_mode & 0o777) == (rows, 0o600)


@pytest.mark.parametrize("name", ["e.csv", "e.jsonl", "e.jsonl.gz", "e.dump", "parts/"])
def test_an_empty_table_is_read_back(db, tmp_path, name):
    db.hql("CREATE TABLE t (main)")
    export(db, f"{tmp_path}/{name}", *(["--format", "jsonl"] if name == "parts/" else []))
    for table in ("t", "copy"):
        assert db.load(tmp_path / name, table=table)["records"] == 0
        assert db.cells(table) == []


def test_rows_that_look_like_the_header_are_read_back(db, tmp_path):
    rows = {"ROW": {"main:v": "V"}, "row": {"main:v": "v"}, "v": {"main:v": "row"}}
    fill(db, rows)
    export(db, tmp_path / "e.csv")
    assert db.load(tmp_path / "e.csv", table="copy")["warnings"] == []
    assert db.rows("copy") == rows


def test_a_name_for_standard_output_adds_to_the_file_behind_it(db, tmp_path):
    fill(db, {"r": {"main:v": "1"}})
    log = tmp_path / "log"
    with log.open("wb", buffering=0) as out:
        out.write(b"before\n")
        for arguments in (
            ["export", "t", "/dev/stdout"],
            ["shell", "-e", "SELECT * FROM t INTO FILE '/dev/fd/1'"],
        ):
            subprocess.run([STELE, *arguments, *db.where], stdout=out, check=True)
        out.write(b"after\n")
    assert log.read_text() == "before\nrow,v\nr,1\n#row\tcolumn\tvalue\nr\tmain:v\t1\nafter\n"
