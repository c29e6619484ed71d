"""Runs the stele binary, as a command or as a server."""

import os
import re
import subprocess
import time
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2]
STELE = Path(os.environ.get("STELE_BIN", SOURCES / "build/stele"))
TIMEOUT_SECONDS = 120


def run(*arguments, program=STELE, stdout=subprocess.PIPE):
    return subprocess.run(
        [program, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
    )


def output(*arguments, **options):
    """The standard output of a command that must succeed without a warning."""
    result = run(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def error(*arguments):
    """The message of a command that must be refused."""
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    return result.stderr


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Server:
    """`stele serve` on a free port. `limits` are options of prlimit, such as --nofile=64."""

    def __init__(self, data, log_path, flags, limits):
        self.log_path = log_path
        port = [] if "--port" in flags else ["--port", "0"]
        prefix = ["prlimit", *limits] if limits else []
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, STELE, "serve", "--data", data, *port, *flags],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.ready = self.process.stdout.readline()
        found = re.match(r"ready on (\S+:(\d+)),", self.ready)
        self.address, self.port = (found[1], int(found[2])) if found else (None, None)

    def hql(self, script):
        return output("shell", "--connect", self.address, "-e", script)

    def log(self):
        return self.log_path.read_text()

    def wait(self):
        return self.process.wait(TIMEOUT_SECONDS)

    def stop(self):
        self.process.terminate()
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()
