"""`make cluster`."""

import os
import re
import signal
import socket
import subprocess
from contextlib import ExitStack

import pexpect
import pytest
from cluster_harness import STELE, TESTS, TIMEOUT_SECONDS, run, steady_port

SCRIPT = TESTS.parent / "scripts/cluster.sh"


def can_listen(first):
    try:
        with ExitStack() as probes:
            for port in range(first, first + 6):
                probes.enter_context(socket.create_server(("127.0.0.1", port)))
    except OSError:
        return False
    return True


@pytest.fixture
def port():
    return next(first for first in iter(steady_port, None) if can_listen(first))


def test_ctrl_c_stops_everything_and_the_data_stays(tmp_path, minio, etcd, port):
    for script, answer in [
        ("CREATE TABLE t (f); INSERT INTO t VALUES ('r', 'f', 'v')", ""),
        ("SELECT * FROM t", "r\tf\tv\n"),
    ]:
        terminal = pexpect.spawn(
            str(SCRIPT),
            [str(STELE), str(tmp_path), str(minio.server.program)],
            env={**os.environ, "PORT": str(port)},
            timeout=TIMEOUT_SECONDS,
            encoding="utf-8",
        )
        try:
            terminal.expect("Ctrl-C stops them all")
            nodes = re.search(r"shell --connect (\S+)", terminal.before)[1]
            result = run("shell", "--connect", nodes, "-e", script)
            assert (result.returncode, result.stdout) == (0, answer), result.stderr
            terminal.sendintr()
            terminal.expect("Stopped")
        except BaseException:
            terminal.kill(signal.SIGTERM)
            raise
        finally:
            terminal.expect(pexpect.EOF)
        assert terminal.wait() == 0
        assert can_listen(port)
        assert not any("\nstele: " in log.read_text() for log in tmp_path.glob("node*.log"))


def test_a_port_that_is_taken_is_named(tmp_path, port):
    with socket.create_server(("127.0.0.1", port + 4)):
        result = subprocess.run(
            [SCRIPT, STELE, tmp_path / "cluster", "minio"],
            env={**os.environ, "PORT": str(port)},
            capture_output=True,
            text=True,
        )
    assert result.returncode == 1 and f"Port {port + 4} is taken" in result.stderr
    assert not (tmp_path / "cluster").exists()
