"""Fixtures that run `stele shell` on a pseudo-terminal, in a scratch folder that is its home."""

import os
import re
from pathlib import Path

import pexpect
import pytest

STELE = os.environ.get("STELE_BIN", Path(__file__).resolve().parents[2] / "build/stele")
TIMEOUT_SECONDS = 120
PETS = "CREATE TABLE pets (name, kind); INSERT INTO pets VALUES ('p1', 'name', 'Tom');"


class Terminal(pexpect.spawn):
    def __init__(self, folder, program, *arguments):
        super().__init__(
            str(program),
            list(map(str, arguments)),
            cwd=folder,
            env={**os.environ, "HOME": str(folder), "TERM": "xterm", "LC_ALL": "C"},
            dimensions=(24, 200),
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )
        self.delaybeforesend = None

    def prompt(self):
        """Waits until the editor takes keys, and returns what was printed before its prompt."""
        self.expect(r"(stele(:\S+)?[*!]?>|   ->) ")
        self.waitnoecho()
        return self.before.replace("\r\n", "\n")

    def enter(self, keys):
        """Types a line, and returns what follows its echo, without the time that it took."""
        self.send(keys + "\r")
        self.expect_exact("\r\n")
        return re.sub(r", [\d.]+ s\)", ")", self.prompt())

    def exit_status(self):
        self.expect(pexpect.EOF)
        return self.wait()


@pytest.fixture
def start(tmp_path):
    """Starts a shell, always on the same data, perhaps `under` another program."""
    started = []

    def start(*arguments, under=()):
        started.append(Terminal(tmp_path, *under, STELE, "shell", "--data", "data", *arguments))
        return started[-1]

    yield start
    for terminal in started:
        terminal.close(force=True)


@pytest.fixture
def terminal(start):
    """A shell at its prompt, with a table of one cell."""
    terminal = start()
    assert terminal.prompt() == "Type HELP for help, and QUIT to leave.\n"
    assert terminal.enter(PETS) == "(1 cell)\n"
    return terminal
