"""All of Unihan goes in through HQL, and comes back sorted whatever the storage has done to it."""

import bz2
import json
import os
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STELE = os.environ.get("STELE_BIN", ROOT / "build/stele")
# The table has about 40 MB of cells, so these force many flushes and splits.
SMALL = ["--memory", "32M", "--split-size", "2M"]
# In the order of declaration, which is the order within a row and is not alphabetical.
FAMILIES = [
    ("variants", "Variants"),
    ("readings", "Readings"),
    ("sources", "IRGSources"),
    ("numeric", "NumericValues"),
    ("mappings", "OtherMappings"),
    ("strokes", "RadicalStrokeCounts"),
    ("indices", "DictionaryIndices"),
    ("dictionary", "DictionaryLikeData"),
]


def sorted_input():
    """The lines that a full SELECT should print, made from Unicode's files alone."""
    cells = []
    for number, (family, name) in enumerate(FAMILIES):
        text = bz2.decompress(Path(f"/usr/share/unicode/Unihan_{name}.txt.bz2").read_bytes())
        for line in text.split(b"\n"):
            if line and not line.startswith(b"#"):
                code, field, value = line.split(b"\t")
                cells.append((int(code.removeprefix(b"U+"), 16), number, field, family, value))
    # UTF-8 sorts as its code points do.
    return [
        b"%s\t%s:%s\t%s" % (chr(code).encode(), family.encode(), field, value)
        for code, _, field, family, value in sorted(cells)
    ]


def assert_lines(output, expected):
    """Reports the first difference: a diff of a million lines would take too long."""
    for number, (got, wanted) in enumerate(zip_longest(output.splitlines(), expected), 1):
        assert got == wanted, f"line {number}"


def test_select_equals_the_sorted_input(tmp_path):
    def stele(command, *arguments):
        return subprocess.check_output(
            [STELE, command, "--data", "data", *arguments], cwd=tmp_path, timeout=1200
        )

    def hql(statements):
        return stele("shell", *SMALL, "-e", statements)

    expected = sorted_input()
    assert len(expected) == 1_437_651
    with (tmp_path / "unihan.tsv").open("wb") as file:
        subprocess.run([sys.executable, ROOT / "scripts/unihan.py"], stdout=file, check=True)
    create = f"CREATE TABLE unihan ({', '.join(family for family, _ in FAMILIES)})"
    load = "LOAD DATA INFILE NO_ESCAPE 'unihan.tsv' INTO TABLE unihan"
    select = "SELECT * FROM unihan NO_ESCAPE"

    # Each call is a new process: the first reads while maintenance runs, and the next restarts.
    assert_lines(hql(f"{create}; {load}; {select}"), expected)
    assert_lines(hql(select), expected)
    stele("check")

    assert_lines(hql(f"COMPACT TABLE unihan; {select}"), expected)
    assert_lines(hql(select), expected)
    stele("check")
    assert len(json.loads(stele("tablets", "unihan", "--json"))) > 1
