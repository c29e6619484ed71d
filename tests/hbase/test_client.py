"""Reads and writes through HBase's stock clients. The checks are in java/ClientChecks*.java."""

import subprocess

from hbase_servers import STELE, run_java

NATIVE_TABLE = """
    CREATE TABLE made_by_hql (z, b, a COUNTER);
    INSERT INTO made_by_hql VALUES ('1970-01-01 00:00:00.007000123', 'old', 'b:q', 'hql');
    INSERT INTO made_by_hql VALUES ('old', 'a:q', '40');
"""


def hql(stele, script):
    command = [STELE, "shell", "--connect", stele.native_address, "-e", script]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_stele_passes_the_checks(stele):
    hql(stele, NATIVE_TABLE)
    assert "ok nativeTable" in run_java("ClientChecks", stele.address, "stele")
    assert hql(stele, "SELECT a FROM made_by_hql") == "old\ta:q\t42\n"


def test_hbase_passes_those_that_are_not_about_stele(real_hbase):
    assert "ok lostReplies" in run_java("ClientChecks", real_hbase.address, "hbase")
