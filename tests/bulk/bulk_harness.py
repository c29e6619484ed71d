"""Runs imports, and reads their tables back through HQL."""

import json
import os
import re
import subprocess

from hbase_servers import STELE
from store_servers import TIMEOUT_SECONDS

FULL = os.environ.get("STELE_TEST_FULL") == "1"
UNESCAPES = {b"\\\\": b"\\", b"\\n": b"\n", b"\\t": b"\t", b"\\0": b"\0"}


def run(*arguments, stdin=b"", **options):
    command = [STELE, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, timeout=TIMEOUT_SECONDS, **options
    )


def report(*arguments, status=0, **options):
    """What a command that must end with `status` prints with --json."""
    result = run(*arguments, "--json", **options)
    assert result.returncode == status, (result.stderr, result.stdout)
    return json.loads(result.stdout)


def refusal(*arguments, **options):
    """The message of a command that must be refused."""
    result = run(*arguments, **options)
    assert (result.returncode, result.stdout) == (2, b""), result.stderr
    return result.stderr.decode()


def dry(*arguments, **options):
    return report("import", *arguments, "--dry-run", **options)


def refused(*arguments, **options):
    return refusal("import", *arguments, "--dry-run", **options)


def mapped(*arguments, **options):
    """Each record of a dry run, as (row, {"family:qualifier": value}), in input order."""
    sample = dry(*arguments, "--show", 10**9, **options)["sample"]
    return [
        (record["row"], {f"{c['family']}:{c['qualifier']}": c["value"] for c in record["cells"]})
        for record in sample
    ]


def text(field):
    if b"\\" in field:
        field = re.sub(rb"\\[\\nt0]", lambda found: UNESCAPES[found[0]], field)
    return field.decode(errors="surrogateescape")


class Db:
    """`where` is --data or --connect, and its value. What is not UTF-8 reads as surrogates."""

    def __init__(self, *where):
        self.where = where

    def load(self, *arguments, table="t", **options):
        return report("import", *arguments, "--table", table, *self.where, **options)

    def refusal(self, *arguments, table="t", **options):
        return refusal("import", *arguments, "--table", table, *self.where, **options)

    def hql(self, script):
        result = run("shell", *self.where, "-e", script)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def cells(self, table="t"):
        """Every (row, "family:qualifier", timestamp in ns, value), in the table's order."""
        cells = []
        for line in self.hql(f"DUMP TABLE '{table}'").split(b"\n")[:-1]:
            nanos, row, column, value = map(text, line.split(b"\t"))
            cells.append((row, column if ":" in column else column + ":", int(nanos), value))
        return cells

    def versions(self, table="t"):
        """{row: {"family:qualifier": [value, ...]}}, with the oldest value first."""
        rows = {}
        for row, column, _, value in sorted(self.cells(table), key=lambda cell: cell[2]):
            rows.setdefault(row, {}).setdefault(column, []).append(value)
        return rows

    def rows(self, table="t"):
        """{row: {"family:qualifier": newest value}}"""
        return {
            row: {column: values[-1] for column, values in columns.items()}
            for row, columns in self.versions(table).items()
        }

    def tablets(self, table="t"):
        return report("tablets", table, *self.where)
