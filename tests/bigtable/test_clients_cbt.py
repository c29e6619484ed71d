"""Google's command-line tool, as its package google-cloud-cli-cbt installs it."""

import re
import shutil
import subprocess

import pytest
from bigtable_clients import CALL_TIMEOUT_SECONDS, PROJECT, environment
from bigtable_servers import LongScanStele

CELL = re.compile(r"^  (\S+) +@ \S+?(\d+)\.(\d{3})000\n    (.*)$", re.MULTILINE)


class Cbt:
    def __init__(self, address, instance_id, home):
        program = shutil.which("cbt")
        if program is None:
            pytest.skip("cbt is missing: Google's Cloud SDK has it as google-cloud-cli-cbt")
        # Without both -project and -creds it would run gcloud.
        self.command = [program, "-project", PROJECT, "-instance", instance_id]
        self.command += ["-creds", "/dev/null", "-timeout", f"{CALL_TIMEOUT_SECONDS}s"]
        self.environment = environment(address) | {"PATH": "/nonexistent", "HOME": str(home)}

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*self.command, *arguments], env=self.environment, **pipes)

    def __call__(self, line, *more, fails=None):
        """The output of a command, which must succeed or else give the code `fails`."""
        with self.start(*line.split(), *more) as process:
            output, errors = process.communicate()
        if fails:
            assert process.returncode != 0 and f"code = {fails} " in errors, errors
        else:
            assert process.returncode == 0, errors
        return output

    def keys(self, line):
        return " ".join(re.findall(r"(?m)^-{40}\n(.*)$", self(line)))

    def cells(self, line):
        """As "family:qualifier@millis=value", for timestamps in the first minute."""
        found = CELL.findall(self(line))
        return [f"{column}@{int(s + ms)}={value.strip(chr(34))}" for column, s, ms, value in found]


@pytest.fixture
def cbt(server, instance_id, tmp_path):
    return Cbt(server.bigtable_address, instance_id, tmp_path)


def test_schema(cbt):
    def rules():
        return dict(re.findall(r"(?m)^(\w)\t+(.*?)\t+\{", cbt("ls t")))

    cbt("createtable t families=f:maxversions=2,g:maxage=1d splits=m")
    cbt("createtable u")
    assert cbt("ls") == "t\nu\n"
    assert rules() == {"f": "versions() > 2", "g": "age() > 1d"}
    cbt("createfamily t h")
    cbt("setgcpolicy t f maxage=1h or maxversions=3")
    cbt("deletefamily t g")
    cbt("waitforreplication t")
    assert rules() == {"f": "(age() > 1h || versions() > 3)", "h": ""}
    cbt("deletetable t")
    assert cbt("ls") == "u\n"


def test_writes_and_deletes(cbt):
    cbt("createtable t families=f,g")
    cbt("set t r f:a=old@1000 f:a=new@2000 f:b=x@1000 g:c=y@1000")
    assert cbt.cells("lookup t r") == ["f:a@2=new", "f:a@1=old", "f:b@1=x", "g:c@1=y"]
    assert cbt.cells("lookup t r columns=f:a,g:c cells-per-column=1") == ["f:a@2=new", "g:c@1=y"]
    cbt("deletecolumn t r f a")
    assert cbt.cells("lookup t r") == ["f:b@1=x", "g:c@1=y"]
    cbt("set t s f:a=now")
    cbt("deleterow t r")
    assert cbt.keys("read t") == "s"
    cbt("deleteallrows t")
    assert cbt("count t") == "0\n"


def test_import_and_reads(cbt, tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text(",q\n" + "".join(f"{i:04},v{i}\n" for i in range(2000)))
    cbt("createtable t families=f splits=0500,1001")
    cbt("import t", rows, "column-family=f", "batch-size=300", "workers=3")
    assert cbt("count t") == "2000\n"
    assert cbt("count t prefix=05") == "100\n"
    assert cbt.keys("read t start=0999 end=1002") == "0999 1000 1001"
    assert cbt.keys("read t prefix=12 count=2") == "1200 1201"
    assert cbt.keys("read t regex=.777") == "0777 1777"
    assert cbt.keys("read t end=1002 reversed=true count=3") == "1001 1000 0999"
    stats = cbt("read t prefix=123 include-stats=full")
    assert "rows_returned_count: 10\n" in stats and "cells_returned_count: 10\n" in stats


def test_aggregates(cbt):
    cbt("createtable t families=sum:never:intsum,min:never:intmin,max:never:intmax")
    for number in (66, 33):
        cbt(f"addtocell t r sum:q={number}@0 min:q={number}@0 max:q={number}@0")
    zeros = r"\x00" * 7
    assert cbt.cells("lookup t r") == [
        f"max:q@0={zeros}B",
        f"min:q@0={zeros}!",
        f"sum:q@0={zeros}c",
    ]
    cbt("addtocell t now sum:q=1")
    assert cbt.keys("read t") == "now r"


def test_errors(cbt):
    cbt("createtable t families=f")
    cbt("createtable t", fails="AlreadyExists")
    cbt("read absent", fails="NotFound")
    cbt("set t r nope:q=v", fails="NotFound")
    cbt("read t regex=(", fails="InvalidArgument")
    cbt("addtocell t r f:q=1", fails="InvalidArgument")


def test_a_read_outlives_a_restart(tmp_path):
    with LongScanStele(tmp_path) as server:
        with Cbt(server.bigtable_address, "i", tmp_path).start("read", "long") as process:
            keys = (line.strip() for line in process.stdout if line[:1].isdigit())
            first = next(keys)
            server.restart()
            assert [first, *keys] == [f"{i:04}" for i in range(server.rows)]
        assert process.returncode == 0
