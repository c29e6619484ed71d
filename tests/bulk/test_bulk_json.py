"""JSON imports. Records are rebuilt from their cells alone, and compared with Python's parse."""

import json
import random
import re

import pytest
from bulk_harness import FULL, mapped, refusal, run
from tree_paths import list_name, number_at

STEP = re.compile(r"(\[\w+\])|/?((?:\\.|[^/\[\\])+)", re.DOTALL)


def rebuild(cells):
    def settle(node):
        if not isinstance(node, dict):
            return node
        if None in node:
            return json.loads(node[None])
        if all(isinstance(key, int) for key in node):
            return [settle(node[i + 1]) for i in range(len(node))]
        return {key: settle(child) for key, child in node.items()}

    def key(place, name):
        if place:
            return number_at(place)
        return {"#json": None, "\\_": ""}.get(name, re.sub(r"\\(.)", r"\1", name))

    record = {}
    for column, value in cells.items():
        family, path = column.split(":", 1)
        steps = [path]
        if family != "main":
            steps = [list_name(family)] + [key(*step) for step in STEP.findall(path)]
        node = record
        for step in steps[:-1]:
            node = node.setdefault(step, {})
        node[steps[-1]] = value
    return settle(record)


def expected(line):
    def as_text(node):
        if isinstance(node, dict):
            return {key: as_text(child) for key, child in node.items()}
        if isinstance(node, list):
            return list(map(as_text, node))
        return json.dumps(node) if isinstance(node, bool) else node

    record = as_text(json.loads(line, parse_int=str, parse_float=str))
    return {key: value for key, value in record.items() if value is not None}


def assert_lossless(rows, lines):
    assert {row: rebuild(cells) for row, cells in rows.items()} == {
        record["id"]: record for record in map(expected, lines)
    }


def test_layout_of_the_manual(write):
    line = (
        '{"id": 7, "price": 1.50, "tags": ["a", null], "ship": {"to": {"zip": "0150"}},'
        ' "items": [{"sku": "x"}], "notes": []}'
    )
    assert dict(mapped(write("a.jsonl", line))) == {
        "7": {
            "main:id": "7",
            "main:price": "1.50",
            "tags:[1]": "a",
            "tags:[2]/#json": "null",
            "ship:to/zip": "0150",
            "items:[1]/sku": "x",
            "notes:#json": "[]",
        }
    }


def test_awkward_records_round_trip(db, write):
    members = [
        '"a": "", "b": [], "c": {}, "d": null, "e": [[], {}, null, "", "[]", [[1]]]',
        '"n": 123456789012345678901234567890, "m": [-0, 1E+400, 0.10 , true ,false]',
        '"main": [1], "main_": {"x": 2}, "x": 3, "main/x": 4, "": 5, "F:Q": 6, "row": 7',
        r'"o": {"a/b": 1, "a": {"b": 2}, "[1]": 3, "": {"": [4]}, "\\_": 5, "#json": 6, "\\": 7}',
        r'"s": "\u0000\n\"\ud83d\ude00é"',
        '"long": ' + json.dumps(list(range(10_011))),
        '"deep": ' + "[" * 255 + "]" * 255,
    ]
    lines = [f'{{"id": {i}, {text}}}' for i, text in enumerate(members)]
    db.load(write("a.jsonl", "\n".join(lines)))
    assert_lossless(db.rows(), lines)
    in_order = [int(value) for _, column, _, value in db.cells() if column.startswith("long:")]
    assert in_order == list(range(10_011))


def random_value(rng, depth):
    kind = rng.randrange(4 if depth else 2)
    if kind < 2:
        return rng.choice([None, True, -1.5e300, 10**30, "", "é\n", '"}]', "\\", "x" * 3000])
    items = [random_value(rng, depth - 1) for _ in range(rng.choice([0, 1, 2, 3, 3, 11 // depth]))]
    names = ["a", "b", "", "/", "[1]", "#json", "\\", "a/b", "@", "{", "名"]
    return items if kind == 2 else dict(zip(rng.sample(names, len(items)), items, strict=True))


@pytest.mark.parametrize("seed", range(4 if FULL else 1))
@pytest.mark.parametrize("framing", ["lines", "array", "pretty"])
def test_random_records_round_trip_across_chunks(db, write, framing, seed):
    rng = random.Random(f"{framing}{seed}")
    records = [
        {"id": i, "x": random_value(rng, 3), "main": random_value(rng, 2)} for i in range(1500)
    ]
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    text = {
        "lines": lambda: "\n".join(lines),
        "array": lambda: f"[{','.join(lines)}]",
        "pretty": lambda: "\n".join(json.dumps(record, indent=1) for record in records),
    }[framing]()
    assert len(text) > 2 << 20
    db.load(write("a.json", text))
    assert_lossless(db.rows(), lines)


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"n": "x", "id": 1}\r\n\r\n  \r\n{"n": "x", "id": 2}',
        '\n[\r\n {"n": "x", "id": 1} ,\r\n {"n": "x",\n"id": 2}\r\n]\r\n',
        '{"n": "x", "id": 1}{"n": "x", "id": 2}',
    ],
)
def test_files_as_people_save_them(write, text):
    assert mapped(write("a.json", text)) == [(i, {"main:id": i, "main:n": "x"}) for i in "12"]


BAD_LINES = {
    b"[1, 2]": "is an array",
    b"17": "must be a JSON object",
    b'{"id": 9, "a": 1, "\\u0061": null}': "appears twice",
    b'{"id": 9, "o": [{"a": 1, "a": 2}]}': "appears twice",
    b'{"id": "\xff"}': "--encoding",
    b'{"id": "\\ud800"}': "surrogate",
    b'{"id": 9, "a": ' + b"[" * 256 + b"]" * 256 + b"}": "256 levels",
    b'{"id": 9': "malformed",
    b'{"id": 9, "a": {"b": 1}': "malformed",
    b'{"id": "9}': "malformed",
    b'{"id": 9,}': "malformed",
    b'{"id": 9, "a": [1,]}': "malformed",
    b'{"id": 9, "a": [1 2]}': "malformed",
    b'{"id": 9, "a": [1}}': "malformed",
    b'{"id": 9, "a":}': "malformed",
    b'{"id": 9, "a": "b": 1}': "malformed",
    b'{"id": 9} {"id": 8}': "more text",
    b'{"id": 09}': "not a value",
    b'{"id": 1.}': "not a value",
    b'{"id": 9, "a": NaN}': "not a value",
    b'{"id": 9, "a": nullx}': "not a value",
}


@pytest.mark.parametrize(("line", "reason"), BAD_LINES.items(), ids=range(len(BAD_LINES)))
def test_a_bad_line_is_named(write, line, reason):
    path = write("a.jsonl", b'{"id": 1}\n\n' + line + b'\n{"id": 2}\n')
    error = refusal("import", path, "--dry-run")
    assert "a.jsonl:3: " in error and reason in error


@pytest.mark.parametrize("first", [b"[1, 2]", b'{"id": 9'])
def test_bad_lines_are_set_aside(db, write, tmp_path, first):
    lines = [first] + [x for i, bad in enumerate(BAD_LINES) for x in (b'{"id": %d}' % -i, bad)]
    rejects = tmp_path / "rejects.jsonl"
    db.load(write("a.jsonl", b"\n".join(lines)), "--rejects", rejects)
    assert set(db.rows()) == {str(-i) for i in range(len(BAD_LINES))}
    assert rejects.read_bytes().splitlines() == [first, *BAD_LINES]


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        (',{"id": 2}', "cut short"),
        (',{"id": 2', "cut short"),
        ('{"id": 2}]', "comma is missing"),
        (",]", "comma too many"),
        ("] x", "follows the array"),
    ],
)
def test_a_broken_array_stops_the_import(write, tmp_path, rest, reason):
    path = write("a.json", '[{"id":\n1}' + "\n" * 2_000_000 + rest)
    error = refusal("import", path, "--dry-run", "--rejects", tmp_path / "rejects")
    assert "a.json:2000002: " in error and reason in error


def test_records_inside_one_object_get_a_warning(write):
    path = write("a.json", '{"count": 2, "items": [{"id": 1}, {"id": 2}]}')
    assert b"is one object" in run("import", path, "--dry-run").stderr


def test_exported_rows(db, write):
    lines = [
        '{"row": "a", "name": "x", "f:q:r": "y", "f:": ""}',
        '{"row": {"base64": "/wA="}, "f:q": {"base64": "/g=="}, "base64:Zjr9": "z"}',
    ]
    db.load(write("a.jsonl", "\n".join(lines)))
    assert db.rows() == {
        "a": {"main:name": "x", "f:q:r": "y", "f:": ""},
        "\udcff\0": {"f:q": "\udcfe", "f:\udcfd": "z"},
    }
    assert mapped(write("b.jsonl", lines[0]), "--plain-names")[0][1]["main:f:q:r"] == "y"
    for line, reason in [
        ('{"name": "x"}', 'no "row"'),
        ('{"row": {"base64": "!"}}', "not base64"),
        ('{"row": "b", "n": 1, "main:n": 2}', "main:n"),
    ]:
        error = refusal("import", write("c.jsonl", f"{lines[0]}\n{line}"), "--dry-run")
        assert "c.jsonl:2: " in error and reason in error
