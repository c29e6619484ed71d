"""Inputs, CSV, TSV and dumps, through `stele import`."""

import bz2
import csv
import gzip
import io
import lzma
import os
import random
import subprocess
import tarfile
import threading
import zipfile
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from bulk_harness import FULL, dry, mapped, refused
from store_servers import Hdfs, Minio, fetch

MIB = 1 << 20

TABLE = [
    ["id", "name", "price", "note"],
    ["1", "Zoë", "2,50", '5" disk'],
    ["2", "Lee, Ann", "3,00", "two\nlines"],
    ["3", "a;b|c", "4,25", ""],
]


def written(rows, delimiter=",", lineterminator="\n", **options):
    # The writer quotes a CR or LF only if its own line ends have it.
    lines = []
    for row in rows:
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, **options).writerow(row)
        lines.append(out.getvalue()[:-2] + lineterminator)
    return "".join(lines)


def records(rows):
    header, *rest = rows
    return [
        (row[0], {f"main:{name}": value for name, value in zip(header, row, strict=True) if value})
        for row in rest
    ]


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


CLEAN = written(TABLE)
BYTES = CLEAN.encode()
HEADER, BODY = CLEAN.split("\n", 1)
RECORDS = records(TABLE)

SAVED = {
    "clean.csv": CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": written(TABLE, lineterminator="\r\n"),
    "unicode.txt": written(TABLE, "\t", "\r\n").encode("utf-16"),
    "cr.csv": written(TABLE, lineterminator="\r"),
    "crcrlf.csv": written(TABLE, lineterminator="\r\r\n"),
    "semicolons.csv": written(TABLE, ";"),
    "tabs.csv": written(TABLE, "\t"),
    "pipes.txt": written(TABLE, "|"),
    "TABS.TSV": written(TABLE, "\t"),
    "commas.tsv": CLEAN,
    "sep.csv": "sep=^\r\n" + written(TABLE, "^"),
    "quoted.csv": "\ufeff" + written(TABLE, quoting=csv.QUOTE_ALL),
    "bare_quote.csv": CLEAN.replace('"5"" disk"', '5" disk'),
    "blank_rows.csv": f"\n,,,\n{HEADER}\n\n,,,\n  \n{BODY},,,\n\n",
    "spaced_names.csv": f" id , name,price\u00a0,note \n{BODY}",
    "padded.csv": written([[*row, "", ""] for row in TABLE]),
    "padded_rows.csv": written([TABLE[0]] + [[*row, ""] for row in TABLE[1:]]),
    "shifted.csv": written([["", *row] for row in TABLE]),
    "unended.csv": CLEAN[:-1],
    "members.csv.gz": gzip.compress(BYTES[:30]) + gzip.compress(b"") + gzip.compress(BYTES[30:]),
    "padded.csv.gz": gzip.compress(BYTES) + bytes(512),
    "frames.CSV.ZST": zstd(BYTES[:30]) + zstd(BYTES[30:]),
    "packed_unnamed": zstd(BYTES),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_same_records(write, name):
    path = write(name, SAVED[name])
    assert mapped(path) == RECORDS
    assert dry(path)["warnings"] == []


WARNED = {
    "title": ("Prices\n" + CLEAN, "title 'Prices'"),
    "titles": (f"Prices,,,\nMade:,2026-01-05,,\n,,,\n{CLEAN}", "line 4"),
    "comment": ("# prices, as of May\n" + CLEAN, "title '# prices"),
    "comma_in_title": ("Prices, May\n\n" + written(TABLE, ";"), "title 'Prices, May'"),
    "joined": (written([*TABLE[:2], TABLE[0], *TABLE[2:]]), "repeat the header"),
    "joined_marks": (
        written(TABLE[:2]) + '\ufeff"ID","Name","Price","Note"\r\n' + written(TABLE[2:]),
        "repeat the header",
    ),
    "spaced": (
        'id, name, price, note\n1, Zoë , "2,50", 5" disk\n2,"Lee, Ann", "3,00", "two\nlines"\n'
        '3, a;b|c, "4,25",\n',
        "spaces around fields are dropped",
    ),
}


@pytest.mark.parametrize("name", WARNED)
def test_what_is_left_out_gets_a_warning(write, name):
    content, warning = WARNED[name]
    path = write("f.csv", content)
    assert mapped(path) == RECORDS
    (given,) = dry(path)["warnings"]
    assert warning in given


def archive(kind):
    out = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(out, "w") as packer:
            packer.writestr("f.csv", CLEAN)
    else:
        with tarfile.open(fileobj=out, mode="w:gz") as packer:
            packer.addfile(tarfile.TarInfo("f.csv"))
    return out.getvalue()


REFUSED = {
    "too_few": (CLEAN + "4,x\n", "f.csv:6: the record has 2 fields, and the header has 4"),
    "wide_title": ("Sales, May, Oslo\na,b\n1,2\n", "if line 1 is a title, give --key"),
    "too_many": (CLEAN + "4,x,1,5,\n", "f.csv:6: the record has 5 fields"),
    "cr_lines": ("a,b\r1,2\r\r3\r", "f.csv:4: the record has 1 field,"),
    "crlf_lines": ('a,b\r\n1,"x\r\ny"\r\n3\r\n', "f.csv:4: the record has 1 field,"),
    "unnamed_last": ("a,b,\n1,2,\n3,4,5\n", "f.csv:3: field 3 has a value"),
    "unclosed": (CLEAN + '4,"x\ny",1,"open\n5,x,1,z\n', "f.csv:7: the quote that opens"),
    "closed_late": ('a,b\n1,"open\n2,"x"\n', "f.csv:2: a quote may not be closed: 1 line on"),
    "backslash": ('a,b\n1,"x \\"y\\""\n', 'not \\"'),
    "latin": (CLEAN.encode("latin-1"), "f.csv:2: the text is not UTF-8; give --encoding"),
    "latin_header": (b"a,\xe9\n1,2\n", "f.csv:1: the header is not UTF-8; give --encoding"),
    "utf16_unmarked": (CLEAN.encode("utf-16-be"), "give --encoding UTF-16BE"),
    "two_separators": ("a,b;c\n1,2;3\n", "give --separator"),
    "two_headers": ("a,b\nx,y,z\nu,v,w\n", "give --header-line"),
    "reordered": ("a,b\n1,2\nB,A\n4,3\n", "f.csv:3: the header comes again in another order"),
    "empty": ("\ufeff\n", "the input is empty"),
    "spaced_blanks": (' "", ""\n "", ""\n', "f.csv has no header"),
    "xlsx": (archive("zip"), ".xlsx workbook"),
    "tar": (archive("tar"), "a tar archive"),
    "bzip2": (bz2.compress(BYTES), "packed with bzip2"),
    "xz": (lzma.compress(BYTES), "packed with xz"),
    "cut_gzip": (gzip.compress(BYTES)[:-1], "f.csv: the gzip data is cut short"),
    "cut_member": (gzip.compress(BYTES) + b"\x1f", "f.csv: the gzip data is cut short"),
    "after_gzip": (gzip.compress(BYTES) + BYTES, "f.csv: the gzip data is damaged"),
    "bad_gzip": (gzip.compress(BYTES)[:-8] + bytes(8), "f.csv: the gzip data is damaged"),
    "cut_zstd": (zstd(BYTES)[:-1], "f.csv: the zstd data is cut short"),
    "bad_zstd": (zstd(BYTES)[:-4] + bytes(4), "f.csv: the zstd data is damaged"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_gets_a_message_that_names_the_cause(write, name):
    content, message = REFUSED[name]
    assert message in refused(write("f.csv", content))


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("a,b;c\n1,2;3\n", ["--separator", ";"], [["a,b", "c"], ["1,2", "3"]]),
        ("a,b;c\n1,2;3\n", ["--key", "a"], [["a", "b;c"], ["1", "2;3"]]),
        ('"x\ny,z\na,b\n1,2\n', ["--header-line", 3], [["a", "b"], ["1", "2"]]),
        ("Report,May\nid,b\n1,2\n", ["--key", "id"], [["id", "b"], ["1", "2"]]),
        ('a\tb\n1\t"Al" Y\n2\t"\n', ["--no-quotes"], [["a", "b"], ["1", '"Al" Y'], ["2", '"']]),
        ("word\nword\na;b\nc\n", [], [["word"], ["word"], ["a;b"], ["c"]]),
        ("a, b\n1, x\n2,y\n", [], [["a", "b"], ["1", " x"], ["2", "y"]]),
        ('a,b\r\n1,"x\r\ny"\r\n', [], [["a", "b"], ["1", "x\r\ny"]]),
        ("a,,a,a_3\n1,2,3,4\n", [], [["a", "column_2", "a_3_", "a_3"], ["1", "2", "3", "4"]]),
        ("row,f:q\n1,2\n", ["--plain-names"], [["row", "f:q"], ["1", "2"]]),
    ],
)
def test_a_doubtful_file_is_read_as_documented(write, content, options, rows):
    assert mapped(write("f.csv", content), *options) == records(rows)


def test_a_repeated_name_cannot_be_the_key(write):
    assert "has 'a' twice" in refused(write("f.csv", "a,b,a\n1,2,3\n"), "--key", "a")


def test_a_header_of_numbers_gets_a_warning(write):
    assert "looks like data" in dry(write("f.csv", BODY))["warnings"][0]


@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
def test_a_file_with_no_header_is_given_names(write, delimiter):
    path = write("f.txt", "\ufeff" + written(TABLE[1:], delimiter))
    assert mapped(path, path, "--names", "id, name,price,note") == records(TABLE) * 2
    made_up = [f"column_{n}" for n in range(1, 5)]
    assert mapped(path, "--no-header") == records([made_up, *TABLE[1:]])
    assert mapped(path, "--names", "id,,price") == records(
        [["id", "column_2", "price", "column_4"], *TABLE[1:]]
    )
    assert "5 names, and the rows have 4" in refused(path, "--names", "a,b,c,d,e")
    headed = write("g.csv", written([list("abcd"), *TABLE[1:]], delimiter))
    assert mapped(headed, "--names", "id,name,price,note", "--header-line", 1) == records(TABLE)


def test_a_title_above_records_with_no_header_gets_a_warning(write):
    path = write("f.csv", "Prices,,,\n" + written(TABLE[1:]))
    names = ["--names", "id,name,price,note"]
    assert "if it is a title, give --names and --header-line 1" in dry(path, *names)["warnings"][0]
    assert mapped(path, *names, "--header-line", 1) == records(TABLE)


def test_a_first_line_of_measurements_is_no_header(write):
    path = write("f.txt", "1\tOslo\t59.91273\n2\tSuva\t-18.14161\n")
    assert "looks like data. If there is no header, give --names" in refused(path)
    assert len(mapped(path, "--header-line", 1)) == 1
    assert "f.txt:3: the record has 2 fields" in refused(
        write("f.txt", "a,b,c\nd,e,f\ng,h\n"), "--no-header"
    )


def test_an_export_names_its_rows_and_columns(write):
    first = write("a.csv", "row,f:q,f:,g:a:b ,x\nk,1,2,3,4\n , ,,,\n")
    second = write("b.csv", "f:Q,ROW\n5,m\n")
    assert mapped(first, second) == [
        ("k", {"f:q": "1", "f:": "2", "g:a:b ": "3", "main:x": "4"}),
        (" ", {"f:q": " "}),
        ("m", {"f:Q": "5"}),
    ]


def test_an_exports_key_is_kept_under_another(write):
    path = write("a.csv", '"row","seat","f:q"\n"7","b",""\n')
    assert mapped(path, "--key", "seat") == [("b", {"main:row": "7", "main:seat": "b"})]
    assert mapped(path, "--key", "row,seat")[0][0] == "7#b"


@pytest.mark.parametrize(
    ("codec", "name"),
    [
        ("cp1252", "windows-1252"),
        ("utf-16", "UTF-16"),
        ("utf-16", "utf-16le"),
        ("utf-8-sig", "utf8"),
    ],
)
def test_an_encoding_is_converted(write, codec, name):
    # Long enough for characters to lie across the converter's reads.
    rows = TABLE + [[str(i), "€ë" * 999, "", "x" * (i % 3)] for i in range(60)]
    path = write("f.csv", gzip.compress(written(rows).encode(codec), 1))
    assert mapped(path, "--encoding", name) == records(rows)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (BYTES, "klingon", "'klingon' is unknown"),
        (BYTES, "ascii", "f.csv:2: the text is not in ascii"),
        (CLEAN.encode("utf-16")[:-1], "utf-16", "f.csv:5: the text is not in utf-16"),
        (CLEAN.encode("utf-16"), "latin1", "give --encoding UTF-16"),
        (CLEAN.encode("utf-8-sig"), "latin1", "leave --encoding out"),
    ],
    ids=["unknown", "wrong", "cut", "wide", "marked"],
)
def test_a_wrong_encoding_is_named(write, content, name, message):
    assert message in refused(write("f.csv", content), "--encoding", name)


def test_later_files_take_the_first_ones_spelling(write):
    paths = [
        write("0.csv", ""),
        write("1.csv", "id,Größe\n1,a\n"),
        write("2.csv.gz", gzip.compress(b"")),
        write("3.tsv", "Title\tMay\nGRÖßE\tID\nb\t2\n"),
        write("4.csv", "id,Größe\n"),
    ]
    assert mapped(*paths) == records([["id", "Größe"], ["1", "a"], ["2", "b"]])
    assert "each file needs its header" in refused(*paths, write("5.csv", "3,c\n4,d\n"))
    assert "is not CSV" in refused(*paths, write("6.dump", "k\tf:q\tv\n"))


def test_rejected_records_stand_under_their_own_header(write, tmp_path):
    first = write("f.csv", b'Title\nid;b\n1;x\n2;"y\nz";extra\n3;\xe9\n4;w\n')
    second = write("g.csv", "b,id\nx,5\ny,\n")
    rejects = tmp_path / "rejects.csv"
    assert [row for row, _ in mapped(first, second, "--rejects", rejects)] == ["1", "4", "5"]
    assert rejects.read_bytes() == b'id;b\n2;"y\nz";extra\n3;\xe9\nb,id\ny,\n'


PARTS = {
    "out/part-0.csv": "k\n0\n",
    "out/part-1.csv": "k\n1\n",
    "out/sub/part-2.csv": "k\n2\n",
    "out/_SUCCESS": "{}",
    "out/.part-0.csv.crc": "crc",
    "out/_temporary/part-3.csv": "k\n3\n",
    "out[1].csv": "k\n4\n",
    "out1.csv": "k\n5\n",
}


def check_names(root, **options):
    for name, keys in {
        "out": "012",
        "out/": "012",
        "out/part-?.csv": "01",
        "*/[ps]*": "012",
        "out/sub/part-2.csv": "2",
        "out[1].csv": "4",
    }.items():
        assert "".join(row for row, _ in mapped(f"{root}/{name}", **options)) == keys, name
    for name in ("missing.csv", "out/*.tsv"):
        assert name in refused(f"{root}/{name}", **options)


def test_globs_and_directories_stand_for_their_files(write, tmp_path):
    for name, content in PARTS.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(name, content)
    check_names(tmp_path)
    check_names(f"file://{tmp_path}")


def test_pipes_are_read_once(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[BYTES], daemon=True).start()
    assert mapped(pipe, "-", stdin=gzip.compress(BYTES)) == RECORDS * 2
    assert "standard input:2: " in refused("-", stdin=b"a,b\n1,2,3\n4,5\n")


def check_store(root, put, variables):
    # None of the user's credentials, endpoints or proxies.
    env = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
    env |= {"AWS_EC2_METADATA_DISABLED": "true", **variables}
    for name, content in PARTS.items():
        put(name, content.encode())
    check_names(root, env=env)
    rows = [["k", "v"]] + [[str(i), f"{i:07}" * 1000] for i in range(2500)]  # Three ranges.
    put("big.csv", written(rows).encode())
    put("small.csv.zst", zstd(BYTES))
    assert mapped(f"{root}/big.csv", env=env) == records(rows)
    assert mapped(f"{root}/*.zst", env=env) == RECORDS


def test_objects_are_read_from_s3(tmp_path):
    minio = Minio(tmp_path)
    with minio.process:
        try:
            minio.wait()
            variables = {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{minio.port}",
                "AWS_ACCESS_KEY_ID": "testkey",
                "AWS_SECRET_ACCESS_KEY": "testsecret",
            }
            check_store("s3://bucket", minio.put, variables)
        finally:
            minio.process.kill()


if FULL:

    def test_files_are_read_from_hdfs(tmp_path):
        hdfs = Hdfs(tmp_path)
        user = Path("/proc/self").owner()

        def put(name, content):
            path = f"/webhdfs/v1/in/{quote(name)}?op=CREATE&user.name={user}"
            place = urlsplit(dict(fetch(hdfs.name_nodes[1], "PUT", path)[1])["Location"])
            assert fetch(place.port, "PUT", f"{place.path}?{place.query}", body=content)[0] == 201

        with hdfs.process:
            try:
                hdfs.wait()
                root = f"webhdfs://127.0.0.1:{hdfs.name_nodes[1]}/in"
                check_store(root, put, {"HADOOP_USER_NAME": user})
            finally:
                hdfs.process.kill()


def test_the_ieee_registry_matches_an_independent_parser(db):
    path = "/usr/share/ieee-data/oui.csv"
    expected = {}
    with open(path, newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            for name, value in row.items():
                if value:
                    columns = expected.setdefault(row["Assignment"], {})
                    columns.setdefault(f"main:{name}", []).append(value)
    assert any(len(columns["main:Registry"]) > 1 for columns in expected.values())
    db.load(path, "--key", "Assignment")
    assert db.versions() == expected


@pytest.mark.parametrize("seed", range(24 if FULL else 4))
def test_random_tables_are_read_as_they_were_written(write, seed):
    rng = random.Random(seed)
    separator, end = ",;\t|"[seed % 4], rng.choice(["\n", "\r\n", "\r"])
    atoms = ['"', '""', "\n", "\r", "\r\n", " ", "\\", "\0", "é", "x" * 150, *",;\t|"]
    values = ["".join(rng.choices(atoms, k=rng.choice([0, 1, 3, 80]))) for _ in range(300)]
    rows = [["k", "a", "b", "c"]] + [[f"k{i}", *rng.choices(values, k=3)] for i in range(4000)]
    rng.choice(rows[1:])[2] = '"\n,xxxxxx' * (MIB // 8)
    text = written(rows, separator, end, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    # No writer leaves a quote bare, and one of those would mislead a count of quotes.
    bare = ["bare", '5" disk', "", 'x""']
    rows.insert(1, bare)
    header, body = text.split(end, 1)
    text = end.join([header, separator.join(bare), body])
    assert len(text) > 3 * MIB
    assert mapped(write("f.txt", text), "--threads", 3) == records(rows)
    line = text.count(end[-1]) + 1
    assert f"f.txt:{line}: the record has 1 field" in refused(write("f.txt", text + "short"))


def test_an_unclosed_quote_ends_a_long_input_early():
    script = """printf 'a,b\\n1,2\\n3,"open\\n'; yes 4,5 | head -c 1000000000"""
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE) as source:
        message = refused(f"/dev/fd/{source.stdout.fileno()}", pass_fds=[source.stdout.fileno()])
        assert ":3: the quote that opens" in message
        assert source.stdout.read(1), "it read on to the end"


def escaped(field):
    for byte, letter in ((b"\\", b"\\"), (b"\n", b"n"), (b"\t", b"t"), (b"\0", b"0")):
        field = field.replace(byte, b"\\" + letter)
    return field


def test_a_dump_comes_back_with_every_byte_and_version(db, write, tmp_path):
    rng = random.Random(1)
    lines = [b"#timestamp\trow\tcolumn\tvalue"]
    for row in [b"#row", b"\r", b" "] + [rng.randbytes(6) for _ in range(700)]:
        for column in (b"a", b"a:" + escaped(rng.randbytes(3)), b"b c:x:y"):
            for nanos in (-5, 7, rng.randrange(10**18, 2 * 10**18)):
                value = rng.choice([b"", b"\r", b"DELETE_ROW", b'"', rng.randbytes(2000)])
                lines.append(b"\t".join([b"%d" % nanos, escaped(row), column, escaped(value)]))
    source = write("source", b"\n".join([*lines, b""]))
    assert source.stat().st_size > 2 * MIB
    db.hql(f"""CREATE TABLE s (a, 'b c'); LOAD DATA INFILE '{source}' INTO TABLE s;
        DUMP TABLE s INTO FILE '{tmp_path}/dump.tsv.gz'""")
    expected = db.cells("s")
    assert len(expected) == len(lines) - 1
    db.load(tmp_path / "dump.tsv.gz")
    assert db.cells() == expected


CELLS = [("k", {"f:a": "x,y", "g:": "1\t2"}), ("m", {"f:a": ""})]
UNDATED = "k\tf:a\tx,y\nk\tg\t1\\t2\nm\tf:a\t\n"
DATED = "".join(f"1700000000000000000\t{line}" for line in UNDATED.splitlines(keepends=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.dump", UNDATED),
        ("f.dump", UNDATED.replace("\n", "\r\n")[:-2]),
        ("f.tsv", "#row\tcolumn\tvalue\n" + UNDATED),
        ("f.tsv", ("\ufeff#row\tcolumn\tvalue\n\n" + UNDATED).replace("\n", "\r\n")),
        ("f.csv", "#row,column,value\nk,f:a,x,y\nk,g,1\t2\n#row,column,value\nm,f:a,\n"),
        ("f", DATED),
        ("f.tsv", DATED.replace("1700000000000000000", "2023-11-14 22:13:20.000000000")),
    ],
    ids=["bare", "bare CRLF", "header", "Windows", "joined commas", "nanoseconds", "calendar"],
)
def test_each_form_of_dump_is_known(write, name, content):
    assert mapped(write(name, content)) == CELLS


def test_a_dumps_calendar_times_are_local(write):
    path = write("f.dump", "2023-11-15 07:13:20.000000001\tk\tf\tv\n")
    (record,) = dry(path, env={**os.environ, "TZ": "JST-9"})["sample"]
    assert record["cells"][0]["timestamp"] == 1700000000000000001


def test_an_undated_column_that_repeats_is_a_new_version(db, write):
    path = write("f.dump", "k\tf:a\t1\nk\tf:a\t2\nk\tg\t3\nk\tf:a\t4\n")
    assert "last line becomes the newest" in db.load(path)["warnings"][0]
    assert db.versions() == {"k": {"f:a": ["1", "2", "4"], "g:": ["3"]}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DATED + "1\tk\t\t\tDELETE_ROW\n", "f.tsv:4: an import cannot delete; LOAD DATA"),
        (DATED + "1\tk\tf\n", "f.tsv:4: the line has 3 of 4 fields"),
        (DATED + "1\tk\tf\tv\tw\n", "f.tsv:4: the line has more than 4 fields"),
        (DATED + "soon\tk\tf\tv\n", "f.tsv:4: bad timestamp 'soon'"),
        (UNDATED, "give --format dump, or --names"),
    ],
    ids=["delete", "short", "long", "time", "no header"],
)
def test_a_bad_dump_is_named(write, content, message):
    assert message in refused(write("f.tsv", content))
