"""LOAD DATA on files as people save them, and the files that SELECT and DUMP TABLE write."""

import bz2
import csv
import gzip
import io
import lzma
import random
import subprocess

import pytest
from test_reports import cell_files

ROWS = "#id\tname\tnote\n007\tZoë\t1e5\n2\tRex\t=1+1\n"
CELLS = "007\tname\tZoë\n007\tnote\t1e5\n2\tname\tRex\n2\tnote\t=1+1\n"
CLEAN = {"rows": ROWS, "cells": CELLS, "headed cells": "#row\tcolumn\tvalue\n" + CELLS}
CREATE = "CREATE TABLE t (name, note, n COUNTER);"
HARMLESS = {
    "as it is": str.encode,
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "CR LF": lambda text: text.replace("\n", "\r\n").encode(),
    "mark and CR LF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last LF": lambda text: text[:-1].encode(),
    "CR LF but no last": lambda text: text[:-1].replace("\n", "\r\n").encode(),
    "empty lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "gzip under a plain name": lambda text: gzip.compress(text.encode()),
    "gzip in two parts": lambda text: b"".join(
        gzip.compress(part.encode()) for part in (text[:9], text[9:])
    ),
}


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("shape", CLEAN)
def test_ways_of_saving_give_the_same_cells(embedded, shape, separator):
    text = CLEAN[shape].replace("\t", separator)
    files = {name: save(text) for name, save in HARMLESS.items()}
    if text.startswith("#"):
        files["padded"] = text.replace("\n", separator * 2 + "\n").encode()
    script = ""
    for name, content in files.items():
        (embedded.folder / name).write_bytes(content)
        script += f"""{CREATE} LOAD DATA INFILE FS = '{separator}' '{name}' INTO TABLE t;
            SELECT * FROM t; DROP TABLE t; EXISTS TABLE t;"""
    results = embedded.output(script).decode().split("false\n")[:-1]
    assert dict(zip(files, results, strict=True)) == dict.fromkeys(files, CELLS)


GOOD_LINES = b"".join(b"%d\tname\tv\n" % number for number in range(100_000))
REFUSED = {
    "utf16": (ROWS.encode("utf-16"), 1, "UTF-16"),
    "utf16_unmarked": (ROWS.encode("utf-16-le"), 1, "UTF-16"),
    "old_mac": (ROWS.replace("\n", "\r").encode(), 1, "not with CR alone"),
    "commas": (ROWS.replace("\t", ",").encode(), 1, "unless FS says otherwise"),
    "no_hash": (ROWS[1:].encode(), 2, "without a # header, the fields are row,"),
    "title": (b"Pets\n" + ROWS.encode(), 1, "without a header line"),
    "quoted_header": (b'"#id"\t"name"\n', 1, "takes quotes as data"),
    "quoted_tab": (ROWS.encode() + b'3\t"a\tb"\tc\n', 4, "takes quotes as data"),
    "joined": (CLEAN["headed cells"].encode() * 2, 6, "repeats the header"),
    "thousands": (b"#id\tn\na\t1\nb\t1,000\n", 3, "not '1,000'"),
    "long_key": (b"a\tname\tv\n" + b"k" * 32768 + b"\tname\tv\n", 2, "over the limit of 32767"),
    "late_family": (GOOD_LINES + b"z\tnope\tv\n", 100_001, "no family 'nope'"),
    "bzip2": (bz2.compress(CELLS.encode()), 1, "packed with bzip2"),
    "xz": (lzma.compress(b"a\tname\tv\n"), 1, "packed with xz"),
    "cut_zstd": (b"\x28\xb5\x2f\xfd\x20\x09\x49\0\0a\tname", 1, "zstd data is cut short"),
    "workbook": (b"PK\x03\x04\x14\0\0\0", 1, "packed with zip"),
    "no_break_space": ("#id\tnäme\u00a0\n".encode(), 1, r"no family 'näme\xc2\xa0'"),
    "cut_gzip": (gzip.compress(ROWS.encode())[:-9], 1, "cut short"),
    "bad_gzip": (gzip.compress(ROWS.encode())[:-8] + bytes(8), 1, "damaged"),
}


def test_a_bad_file_is_named_and_changes_nothing(shell):
    before = shell.output(f"{CREATE} INSERT INTO t VALUES ('2', 'name', 'old'); DUMP TABLE t")
    for name, (content, line, cause) in REFUSED.items():
        (shell.folder / name).write_bytes(content)
        message = shell.error(f"LOAD DATA INFILE '{name}' INTO TABLE t")
        assert f"{name}, line {line}: " in message
        assert cause in message
        assert "nothing was loaded" in message
    assert shell.output("DUMP TABLE t") == before


@pytest.mark.parametrize(
    ("content", "warning", "cells"),
    [
        (b'#id\tname\na\t"x, y"\n', "line 2: a field is in quotes", b'a\tname\t"x, y"\n'),
        (b"#id\tname\n#id\tname\n", "line 2: this line repeats the header", b"#id\tname\tname\n"),
        (b"a\tname\tx\nb\tname\ty\r\n", "line 2: line ends are mixed", b"b\tname\ty\r\n"),
        (b"#id\tname\na\tx\n\t\n", "line 3: skipped: it has no row key", b"a\tname\tx\n"),
        (b"id\tname\tnote\tn\n", "without a # header, the fields are timestamp,", b""),
        (b"a\tname\tx\n" + b"short\n" * 500, "500 lines were skipped", b"a\tname\tx\n"),
        (b"#id\tname\na\tZo\xeb\n", "line 2: this line is not in UTF-8", b"a\tname\tZo\xeb\n"),
        (b"\xef\xbb\xbfa\tname\tx\n" * 2, "line 2: this line starts with a byte order", b"x\n"),
    ],
    ids=["quotes", "header again", "line ends", "empty row", "no hash", "many", "Latin-1", "marks"],
)
def test_a_doubtful_line_gets_a_warning(embedded, content, warning, cells):
    (embedded.folder / "f").write_bytes(content)
    result = embedded.run(f"{CREATE} LOAD DATA INFILE 'f' INTO TABLE t; SELECT * FROM t")
    assert result.returncode == 0
    assert warning in result.stderr.decode()
    assert result.stdout.endswith(cells)


def test_standard_input_is_the_rest_of_the_script(shell):
    load = "LOAD DATA INFILE '-' INTO TABLE t;"
    assert shell.output(f"{CREATE} {load} SELECT * FROM t;\n{ROWS}").decode() == CELLS
    message = shell.error(f"{load}\na\tname\tkept\nb\tnope\tv\nc\tname\tv\n")
    assert "standard input, line 2: table '/t' has no family 'nope'" in message
    assert "the lines before it were loaded (1 cell)" in message
    assert shell.output("SELECT * FROM t WHERE ROW >= 'a'") == b"a\tname\tkept\n"


def awkward_cells():
    """Maps (row, qualifier, timestamp) to a value."""
    chance = random.Random(1)
    words = [bytes([byte]) for byte in range(256)]
    words += [b"\\n", b"\\\\t", b"\\N", b"NULL", b"\r\n", b"x\r", b"\xef\xbb\xbf", b'"q"', b"#row"]
    words += [b"\tDELETE_ROW", b"DELETE_CELL", b"\xff\xff", b"\x1f\x8b", b" x ", b"a:b"]
    cells = {(word, word, 0): word for word in words}
    for _ in range(500):
        row, qualifier, value = (b"".join(chance.choices(words, k=k)) for k in (2, 1, 5))
        cells[row, qualifier, chance.randrange(-(2**63), 2**63)] = value
    return cells | {(b"empty", b"", 0): b"", (b"big", b"", 0): chance.randbytes(1_500_000)}


def escaped(text):
    for byte, escape in ((b"\\", b"\\\\"), (b"\n", b"\\n"), (b"\t", b"\\t"), (b"\0", b"\\0")):
        text = text.replace(byte, escape)
    return text


@pytest.mark.parametrize(
    "export",
    [
        "DUMP TABLE t INTO FILE 'out'",
        "DUMP TABLE t INTO FILE 'out.gz'",
        "DUMP TABLE t INTO FILE 'out.zst'",
        "SELECT * FROM t DISPLAY_TIMESTAMPS INTO FILE 'out'",
    ],
)
def test_any_bytes_survive_a_file(shell, export):
    cells = awkward_cells()
    tuples = ",".join(
        f"({time}, x'{row.hex()}', x'{(b'f:' + qualifier).hex()}', x'{value.hex()}')"
        for (row, qualifier, time), value in cells.items()
    )
    dump = shell.output(f"""CREATE TABLE t (f); INSERT INTO t VALUES {tuples}; {export};
        CREATE TABLE u LIKE t; LOAD DATA INFILE {export.split()[-1]} INTO TABLE u; DUMP TABLE u""")
    assert dump.split(b"\n")[:-1] == [
        b"%d\t%s\t%s\t%s"
        % (time, escaped(row), b"f:" + escaped(name) if name else b"f", escaped(value))
        for (row, name, time), value in sorted(cells.items(), key=lambda c: (*c[0][:2], -c[0][2]))
    ]


@pytest.mark.parametrize(
    ("name", "tool"), [("x.gz", "gzip"), ("x.GZ", "gzip"), ("x.zst", "zstd"), ("x.ZST", "zstd")]
)
def test_a_file_is_packed_as_its_name_says(embedded, name, tool):
    value = random.Random(1).randbytes(300_000).hex()
    embedded.output(f"""{CREATE} INSERT INTO t VALUES ('1', 'name', '{value}');
        SELECT * FROM t INTO FILE '{name}'""")
    packed = (embedded.folder / name).read_bytes()
    unpacked = subprocess.run([tool, "-dc"], input=packed, capture_output=True, check=True).stdout
    assert unpacked == f"#row\tcolumn\tvalue\n1\tname\t{value}\n".encode()
    assert len(packed) < len(unpacked)


def test_text_for_a_spreadsheet_stays_text(shell):
    guarded = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", '=A1&",x"', "'", "007", "1e5"]
    guarded += ["1-2", "1234567890123456"]
    plain = ["", "Zoë", "0", "-9.5", "a,=1", "a;=1", "a\n=1", 'say "hi"', "C:\\new"]
    tuples = ",".join(
        f"(1, 'r{number:02}', 'f', x'{value.encode().hex()}')"
        for number, value in enumerate(guarded + plain)
    )
    shell.output(f"""CREATE TABLE t (f, '=g'); INSERT INTO t VALUES {tuples};
        INSERT INTO t VALUES (1700000000000000001, '=r', '=g:a,b', 'v');
        DUMP TABLE t FS = ',' SPREADSHEET INTO FILE 'out.csv'""")
    text = (shell.folder / "out.csv").read_bytes().decode()
    header, first, *rest = csv.reader(io.StringIO(text, newline=""))
    assert header == ["\ufefftimestamp", "row", "column", "value"]
    assert first == ["'1700000000000000001", "'=r", "'=g:a,b", "v"]
    assert [value for _, _, _, value in rest] == ["'" + value for value in guarded] + plain


def test_a_full_disk_fails_the_export(embedded):
    message = embedded.error(f"{CREATE} DUMP TABLE t INTO FILE '/dev/full'")
    assert "cannot write /dev/full: No space left on device; the output was given up" in message


@pytest.mark.parametrize("name", ["out", "out.gz", "out.zst"])
def test_a_dump_that_fails_leaves_the_last_one(embedded, name):
    dump = f"DUMP TABLE t INTO FILE '{name}'"
    embedded.output(f"{CREATE} INSERT INTO t VALUES ('1', 'name', 'Rex'); {dump}")
    before = {path: path.read_bytes() for path in embedded.folder.iterdir() if path.is_file()}
    for path in cell_files(embedded.folder / "data"):
        path.write_bytes(b"\xff" * 4 + path.read_bytes()[4:])
    assert "checksum" in embedded.error(dump)
    assert {p: p.read_bytes() for p in embedded.folder.iterdir() if p.is_file()} == before


def test_a_dash_is_standard_output(embedded):
    select = "SELECT * FROM t"
    script = f"""{CREATE} INSERT INTO t VALUES ('1', 'name', 'Rex');
        {select}; {select} INTO FILE '-'; {select};"""
    cell = b"1\tname\tRex\n"
    assert embedded.output(script) == cell + b"#row\tcolumn\tvalue\n" + cell + cell
    assert not (embedded.folder / "-").exists()
