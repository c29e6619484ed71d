"""Fixtures that run HQL in the stele binary, in a scratch folder that is also its home."""

import json
import os
import subprocess
from pathlib import Path

import pytest

STELE = os.environ.get("STELE_BIN", Path(__file__).resolve().parents[2] / "build/stele")
TIMEOUT_SECONDS = 300


class Shell:
    """Starts `stele shell` anew for each script, always on the same data."""

    def __init__(self, folder, target):
        self.folder = folder
        self.target = target
        self.zone = "EET-2"

    def run(self, script, stderr=subprocess.PIPE):
        return subprocess.run(
            [STELE, "shell", *self.target],
            input=script if isinstance(script, bytes) else script.encode(),
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=self.folder,
            env={**os.environ, "HOME": str(self.folder), "TZ": self.zone},
            timeout=TIMEOUT_SECONDS,
        )

    def output(self, script):
        """The standard output of a script that must succeed without a warning."""
        result = self.run(script)
        assert (result.returncode, result.stderr) == (0, b"")
        return result.stdout

    def tablets(self, table):
        command = [STELE, "tablets", table, "--json", *self.target]
        return json.loads(subprocess.check_output(command, cwd=self.folder))

    def error(self, script):
        """The message of a script that must fail."""
        result = self.run(script)
        assert result.returncode == 2, result.stderr
        return result.stderr.decode(errors="replace")


@pytest.fixture
def embedded(tmp_path):
    return Shell(tmp_path, ["--data", "data"])


@pytest.fixture
def served(tmp_path):
    command = [STELE, "serve", "--data", tmp_path / "data", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().removeprefix("ready on ").partition(",")[0]
            yield Shell(tmp_path, ["--connect", address])
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.fixture(params=["embedded", "served"])
def shell(request):
    return request.getfixturevalue(request.param)
