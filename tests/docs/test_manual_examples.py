"""Every example in the manual does what its page says."""

import json
import re
from pathlib import Path

import pytest
from manual_pages import PAGES, SOURCES, Block, blocks_of
from manual_reader import Reader, matches

GIVEN = Path(__file__).resolve().with_name("given")
RUNNERS = {"hql", "sql", "sh", "console", "python", "cpp"}
MARKS = {"not run", "recipe", "file", "numbers vary"}
RECIPES = "".join(path.read_text() for path in SOURCES.glob("tests/*/test_*.py"))


def fault_of(block):
    if unknown := block.marks.keys() - MARKS:
        return f"has the unknown mark {unknown}"
    if block.marks.get("not run") == "":
        return "does not say why it is not run"
    if "recipe" in block.marks and f'recipe("{block.marks["recipe"]}"' not in RECIPES:
        return "is a recipe that no test takes"
    if block.is_for_a_runner and block.language not in RUNNERS:
        return "has no runner and no mark"
    is_plain_text = block.language == "text" and not block.marks
    if is_plain_text and re.search(r"(?m)^(\$|stele>?|build/stele|curl|make) ", block.text):
        return "has commands, so it is not text"
    return None


def test_every_block_is_run_or_says_why_not():
    blocks = [block for page in PAGES for block in blocks_of(page)]
    assert [f"{block.place} {fault}" for block in blocks if (fault := fault_of(block))] == []
    assert {block.language for block in blocks if block.is_for_a_runner} == RUNNERS
    assert {path.stem for path in GIVEN.iterdir()} <= {page.stem for page in PAGES}


def follow(page, reader, languages=RUNNERS):
    blocks = blocks_of(page)
    for block in blocks:
        if name := block.marks.get("file"):
            (reader.folder / name).write_text(reader.with_own_paths(block.text))
    if (given := GIVEN / f"{page.stem}.sh").exists():
        reader.type_in(f"SOURCES={SOURCES}\n{given.read_text()}")
    for block in blocks:
        if block.is_for_a_runner and block.language in languages:
            try:
                reader.follow(block)
            except AssertionError as failure:
                pytest.fail(f"{block.place}\n{block.text}\n{failure}", pytrace=False)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(block.is_for_a_runner for block in blocks_of(page))],
    ids=lambda page: page.stem,
)
def test_examples(page, tmp_path):
    with Reader(tmp_path) as reader:
        follow(page, reader)


@pytest.mark.parametrize("name", ["hql", "indexes", "backup"])
def test_hql_without_a_server(name, tmp_path):
    with Reader(tmp_path, embedded=True) as reader:
        follow(SOURCES / f"docs/{name}.md", reader, {"hql"})


@pytest.mark.parametrize("name", ["order.jsonl", "oslo.geojson", "books.xml"])
def test_a_record_gives_the_cells_in_the_table_below_it(name, tmp_path):
    page = SOURCES / "docs/bulk.md"
    [block] = [block for block in blocks_of(page) if block.marks.get("file") == name]
    table = page.read_text().partition(block.text)[2].split("\n\n")[1]
    shown = {}
    for line in table.splitlines()[2:]:
        columns, values = (re.findall("`(.*?)`", part) for part in line.split(" | ")[:2])
        shown |= dict(zip(columns, values, strict=True)) if values else {}
    assert len(shown) > 3
    with Reader(tmp_path) as reader:
        (reader.folder / name).write_text(block.text)
        record = "--record book" if name.endswith(".xml") else ""
        reader.type_in(f"stele import {name} {record} --table t --data db")
        row = json.loads(reader.type_in("stele export t --format jsonl --data db"))
    for column, value in shown.items():
        assert matches(row[column.removeprefix("main:")], value, numbers_vary=False), column


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("hql", "stele> EXISTS TABLE t;\ntrue\n", "it prints"),
        ("sql", "SELECT * FROM missing;\n", "missing"),
        ("sh", "stele status --data missing\necho after\n", "missing"),
        ("sh", "make\n", "not found"),
        ("sh", "echo --connect elsewhere\n", "no server here"),
        ("sh", "stele serve --data db --host elsewhere\n", "only on a directory"),
        ("console", "$ echo 1\n2\n", "it prints"),
        ("python", "print(1)  # 2\n", "it prints"),
        ("cpp", "NeverCompiled();\n", "has changed"),
    ],
)
def test_a_wrong_example_fails(language, text, complaint, tmp_path):
    with Reader(tmp_path) as reader, pytest.raises(AssertionError, match=complaint):
        reader.follow(Block("here", language, text))
