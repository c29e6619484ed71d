"""--verify and --repair."""

import itertools

import pytest
from import_harness import KINDS, Proxy, counts, run, url


def test_each_kind_of_difference_is_found_and_mended(source, real_gateway, target, tmp_path):
    name = source.create("f,VERSIONS=3", "g,VERSIONS=1", splits=(b"f",))
    address = url(real_gateway, name)
    rows = (b"column", b"deleted", b"history", b"same", b"time", b"value", b"wide")
    source.put(name, [(r, f, b"q", t, b"%d" % t) for r in rows for f in "fg" for t in (10, 20, 30)])
    target.copy(address)
    assert counts(target.verify(address)) == {}

    source.call("delete", name, b"deleted")
    source.put(name, [(b"missing\xff", "f", b"", 1, b""), (b"column", "g", b"new", 1, b"")])
    planted = [
        (b"zzz", "f", b"q", 1, b""),
        (b"value", "f", b"q", 30, b"other"),
        (b"history", "f", b"q", 25, b"pushes one out"),
        (b"time", "g", b"q", 31, b"30"),
        *((b"wide", "f", b"%d" % i, 1, b"") for i in range(100)),
    ]
    target.put(name, planted, tmp_path / "cells")
    before = target.cells(name)
    check = target.verify(address, status=1)
    assert [(found["kind"], found["row"]) for found in check["examples"]] == [
        ("missing", "missing\\xff"),
        ("extra", "deleted"),
        ("extra", "zzz"),
        ("differing", "column"),
        ("differing", "value"),
        ("differing", "wide"),
        ("versions", "history"),
        ("timestamps", "time"),
    ]
    assert counts(check) == dict(zip(KINDS, (1, 2, 3, 1, 1), strict=True))
    text = run("import", address, "--verify", *target.where)
    assert text.returncode == 1 and b"timestamps: 1 row (only timestamps differ" in text.stdout
    assert target.cells(name) == before

    check = target.verify(address, "--repair")
    assert (check["repaired"], counts(check)) == (8, {})
    assert target.cells(name) == source.cells(name)


def test_an_empty_target_is_mended(plain, real_gateway, target):
    address = url(real_gateway, plain.name)
    rows = len(plain.cells)
    check = target.verify(address, "--since", "2100-01-01", status=1)
    assert counts(check) == {"missing": rows}
    assert target.verify(address, "--repair")["repaired"] == rows
    assert target.cells(plain.name) == plain.cells


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("catches up", {}),
        ("keeps changing", {"changing": 1}),
        ("keeps changing, beside a lasting difference", {"differing": 1}),
    ],
)
def test_live_writes_are_no_alarm(script, expected, source, real_gateway, target):
    name = source.create("f,VERSIONS=1")
    cell = (b"row", "f", b"hot", 1)
    source.put(name, [(*cell, b"copied")])
    target.copy(url(real_gateway, name))
    if "lasting" in script:
        source.put(name, [(b"row", "f", b"cold", 1, b"")])
    looks = itertools.count()

    def write_before_each_look(data):
        if b"KeyOnlyFilter" in data:
            look = next(looks)
            agrees = script == "catches up" and look > 0
            source.put(name, [(*cell, b"copied" if agrees else b"%d" % look)])
        return data

    with Proxy(real_gateway, on_request=write_before_each_look) as proxy:
        report = target.load(url(proxy, name), "--verify", status=int(bool(expected)))
    assert counts(report["tables"][0]["verify"]) == expected and next(looks) > 1
    assert report["same"] == (not expected)
