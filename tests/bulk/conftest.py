import pytest
from bulk_harness import Db


@pytest.fixture
def db(tmp_path):
    """An embedded database that does not exist yet."""
    return Db("--data", tmp_path / "db")


@pytest.fixture
def write(tmp_path):
    """Makes a file from text or bytes, and returns its path."""

    def make(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return make
