"""What a plain reader sees of a transaction whose client and server died during its commit."""

import subprocess
from contextlib import closing

import pytest
from hbase_servers import STELE, Stele
from thrift_clients import connect

SCRIPT = """
CREATE TABLE t (f) SPLITS ('m');
INSERT INTO t VALUES ('a', 'f:q', 'old'), ('y', 'f:q', 'old');
BEGIN;
INSERT INTO t VALUES ('a', 'f:q', 'new'), ('z', 'f:q', 'new');
DELETE * FROM t WHERE ROW = 'y';
COMMIT;
"""


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        ("txn-prewritten", {b"a": b"old", b"y": b"old"}),
        ("txn-decided", {b"a": b"new", b"z": b"new"}),
    ],
)
def test_a_commit_that_was_cut_off_shows_whole_or_not_at_all(tmp_path, point, expected):
    failure = ["--induce-failure", f"{point}:exit"]
    shell = subprocess.run([STELE, "shell", "--data", tmp_path / "data", *failure, "-e", SCRIPT])
    assert shell.returncode == 70
    rows = {key: {b"f:q": value} for key, value in expected.items()}
    with Stele(tmp_path) as server, closing(connect(server.thrift_port)) as connection:
        table = connection.table("t")
        assert dict(table.rows([b"z", b"a"])) == {k: v for k, v in rows.items() if k != b"y"}
        assert dict(table.scan()) == rows
