"""Tables in the real HBase that no test changes, and an empty target for each test."""

import random
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from hbase_servers import FULL, compile_java, java_command
from import_harness import Source, Target


@pytest.fixture(scope="session")
def source(real_hbase):
    classpath = compile_java(Path(__file__).resolve().with_name("java"))
    command = java_command("Driver", real_hbase.address, classpath=classpath)
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        yield Source(process)
        process.kill()


@pytest.fixture
def target(tmp_path):
    return Target("--data", tmp_path / "data")


@pytest.fixture
def refusal(target):
    """The message of an import that is refused before it makes anything."""
    yield target.error
    assert not target.where[1].exists()


@pytest.fixture(scope="session")
def tangle(source):
    """Few timestamps and values, so that a family's versions often do not tell whose they are."""
    # As whole names, the columns of "a-b" come before those of "a".
    families = ("a,VERSIONS=3", "a-b,VERSIONS=1", "z,VERSIONS=300")
    name = source.create(*families, splits=(b"\x00\xff", b"m", b"\xf0"), prefix="import_space:t")
    rng = random.Random(4)
    qualifiers = (b"", b"\x00", b"'", b"q", b"q:r", b"\xff")
    rows = {rng.randbytes(rng.randint(1, 4)) for _ in range(3000 if FULL else 300)}
    cells = {}
    for row in sorted(rows | {b"\x00", b"\x00\xff", b"m", b"m\x00", b"\xff" * 300}):
        for _ in range(rng.randint(1, 12)):
            key = (
                row,
                rng.choice(("a", "a", "a-b", "z")),
                rng.choice(qualifiers),
                rng.randrange(5),
            )
            cells[key] = rng.choice((b"", b"\x00\xfe"))
    cells |= {(b"deep", "z", q, t): b"%d" % t for q in (b"p", b"q") for t in range(400)}
    # A wide row, in two families.
    cells |= {(b"wide", "a-b", b"%03d'%d" % divmod(i, 100), 7): b"%d" % i for i in range(9000)}
    cells |= {(b"wide", "z", b"%d" % (i // 2), i % 2): b"%d" % i for i in range(600)}
    source.put(name, [(*key, value) for key, value in cells.items()])
    for row in rng.sample(sorted(rows), 10):
        source.call("delete", name, row)
    for key in rng.sample([key for key in cells if key[1] == "z"], 30):
        source.call("delete", name, *key)
    return SimpleNamespace(name=name, path=name.replace(":", "/"), cells=source.cells(name))


@pytest.fixture(scope="session")
def plain(source):
    name = source.create("f,VERSIONS=1", splits=(b"04000", b"08000"))
    cells = [(b"%05d" % i, "f", b"q", 1000 + i, b"%0100d" % i) for i in range(12_000)]
    source.put(name, cells)
    return SimpleNamespace(name=name, cells=cells)
