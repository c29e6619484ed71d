"""A server for each module, and the Python client as pip installs it."""

import importlib
import shutil
import subprocess
import sys
import venv

import pytest
from cli_programs import SOURCES
from http_servers import serving


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("http"), "--http-allow-host", "proxy.test") as server:
        yield server


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """The module `stele`, from a new virtual environment."""
    folder = tmp_path_factory.mktemp("python")
    source = shutil.copytree(SOURCES / "python", folder / "source")  # A build leaves files in it.
    # The system's pip and setuptools do the work, so that nothing is downloaded.
    venv.create(folder / "venv", system_site_packages=True)
    install = ["-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation", source]
    subprocess.run([folder / "venv/bin/python", *install], check=True)
    [installed] = folder.glob("venv/lib/*/site-packages/stele/py.typed")
    sys.path.insert(0, str(installed.parents[1]))
    yield importlib.import_module("stele")
    sys.path.remove(str(installed.parents[1]))
