"""A data directory for each test, and servers on it that end with the test."""

import pytest
from cli_programs import Server


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def serve(data, tmp_path):
    servers = []

    def start(*flags, limits=()):
        servers.append(Server(data, tmp_path / f"server{len(servers)}.log", flags, limits))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        server.process.stdout.close()
        assert "Sanitizer" not in server.log()
