r"""Runs the files in cases/, embedded and through a server.

A case is a script, a line `----`, and what the shell prints; an empty line ends it. The cases of a
file run in order on one database, each in a new shell. In place of a script:

    @write NAME   makes a file of the lines that follow, in which \t, \r, \\ and <ff> are decoded
    @read NAME    prints a file

In what is printed, <ff> is a byte that is not text, and $ marks the end of a line that is empty or
ends with a blank. With STELE_REWRITE=1 the answers are rewritten: read the diff before keeping it.
"""

import gzip
import os
import re
import subprocess
from pathlib import Path

import pytest

CASE_FILES = sorted((Path(__file__).parent / "cases").glob("*.txt"))
ESCAPES = {rb"\t": b"\t", rb"\r": b"\r", rb"\\": b"\\"}


def decoded(text):
    def byte(match):
        return ESCAPES.get(match[0]) or bytes.fromhex(match[1].decode())

    return re.sub(rb"\\[tr\\]|<([0-9a-f]{2})>", byte, text.encode())


def visible(output):
    text = output.decode(errors="surrogateescape")
    text = re.sub("[\0-\x08\x0b-\x1f\udc80-\udcff]", lambda c: f"<{ord(c[0]) & 0xFF:02x}>", text)
    return re.sub(r"(?<!\S)\n", "$\n", text)


def answer(shell, case):
    script = re.sub(r"\A(#.*\n)+", "", case)
    first_line, _, rest = script.partition("\n")
    verb, _, name = first_line.partition(" ")
    if verb in ("@write", "@read"):
        opener = gzip.open if name.endswith(".gz") else open
        with opener(shell.folder / name, "wb" if verb == "@write" else "rb") as file:
            if verb == "@read":
                return visible(file.read())
            file.write(decoded(rest))
            return ""
    result = shell.run(script, stderr=subprocess.STDOUT)
    printed = visible(result.stdout)
    usual_status = 2 if re.search("^error: ", printed, re.MULTILINE) else 0
    return printed + ("" if result.returncode == usual_status else f"exit {result.returncode}\n")


@pytest.mark.parametrize("path", CASE_FILES, ids=lambda path: path.stem)
def test_cases(shell, path):
    cases = [block.split("----\n") for block in re.split(r"(?<=\n)\n", path.read_text())]
    if os.environ.get("STELE_REWRITE") == "1" and "--data" in shell.target:
        path.write_text("\n".join(f"{case}----\n{answer(shell, case)}" for case, _ in cases))
        pytest.skip("the answers were rewritten")
    for case, expected in cases:
        assert answer(shell, case) == expected, case
