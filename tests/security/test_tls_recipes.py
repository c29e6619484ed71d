"""Runs each recipe of docs/security.md, as it is written there, on a server with --auth."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import closing

import pytest
import stele_import
import test_clients
from bigtable_clients import Stubs, environment, python_packages, refused
from certificates import openssl
from cli_programs import SOURCES, STELE, TIMEOUT_SECONDS, error, output
from hbase_servers import FULL, java_command
from security_rig import Proxy, Served
from thrift_clients import connect, failure, library

MANUAL = (SOURCES / "docs/security.md").read_text()
USUAL_PORTS = {"native": 7400, "thrift": 9090, "bigtable": 8086, "http": 7480}
SET_UP = """
CREATE USER alice; CREATE USER bob; GRANT ADMIN ON NAMESPACE '/' TO alice;
CREATE TABLE pets (f); INSERT INTO pets VALUES ('p1', 'f:name', 'Tom');
"""
ALICE = ["--tls-ca", "ca.pem", "--tls-cert", "alice.pem", "--tls-key", "alice.key"]


def recipe(name, ports=()):
    text = re.search(rf"(?s)<!-- recipe: {name} -->\n```\w+\n(.*?)```", MANUAL)[1]
    for port, usual in USUAL_PORTS.items():
        text = re.sub(rf"\b{usual}\b", str(dict(ports).get(port)), text)
    return text.replace("db1.example.com", "localhost")


def succeed(*command, variables=(), input=""):
    path = f"{STELE.resolve().parent}:{os.environ['PATH']}"
    done = subprocess.run(
        command,
        env={**os.environ, "PATH": path, **dict(variables)},
        input=input,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr[-5000:]
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The working directory, with the files that the recipes name."""
    path = tmp_path_factory.mktemp("recipes")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path)
        succeed("bash", "-ec", recipe("certificates"))
        output("shell", "--data", "data", "-e", SET_UP)
        made = output("shell", "--data", "data", "-e", "CREATE TOKEN FOR alice")
        (path / "alice.token").write_text(made)
        succeed("bash", "-ec", re.search(r"`(cat alice.key .*?)`", MANUAL)[1])
        yield path


@pytest.fixture(scope="module")
def token(folder):
    return (folder / "alice.token").read_text().strip()


@pytest.fixture(scope="module")
def server(folder, token):
    flags = ["--auth", "--tls-cert", "node.pem", "--tls-key", "node.key", "--tls-ca", "ca.pem"]
    with Served(folder, *flags, "--host", "localhost", "--log-level", "debug") as running:
        yield running
        assert token not in running.log()


@pytest.fixture(scope="module")
def proxy(folder, server, token):
    flags = shlex.split(recipe("proxy", server.ports))[2:]
    with Proxy(folder, *flags) as running:
        yield running


def test_a_users_certificate_can_sign_no_other(folder):
    text = openssl("x509", "-in", "alice.pem", "-noout", "-text")
    assert "CA:FALSE" in text and "CA:TRUE" not in text


def test_the_shell(server, folder, monkeypatch):
    assert succeed("bash", "-ec", recipe("shell", server.ports)).count("Tom") == 2
    read = ["shell", "--connect", server.native_address, "-e", "SELECT * FROM pets"]
    assert "unauthenticated" in error(*read, "--tls-ca", "ca.pem")
    monkeypatch.setenv("STELE_TOKEN", "wrong")
    # At once: it would otherwise try for longer than this test waits.
    assert "unauthenticated" in error(*read, "--tls-ca", "ca.pem", "--timeout", "100000s")
    assert "Tom" in output(*read, *ALICE)


def test_cpp(server, token):
    program = [STELE.resolve().parent / "examples/secure", server.native_address, "ca.pem"]
    assert succeed(*program, "alice.pem", "alice.key") == "p1 Tom\n"
    assert succeed(*program, variables={"STELE_TOKEN": token}) == "p1 Tom\n"


def test_python(server):
    path = {"PYTHONPATH": str(SOURCES / "python/src")}
    script = recipe("python", server.ports)
    assert succeed(sys.executable, "-c", script, variables=path).count("Tom") == 2


def test_curl(server):
    assert succeed("bash", "-ec", recipe("curl", server.ports)).count('"Tom"') == 2


def test_import_and_export_with_and_without_a_job(server, folder, capfd):
    def run_here(stage):
        piper = stage.piper
        if stage.partitions == 0:
            return [piper.answer(task) for task in stage.tasks]
        bundles = [bundle for task in stage.tasks for bundle in piper.deal(task)]
        return [
            piper.write(partition, [bundle for bundle in bundles if bundle[0] == partition])[0]
            for partition in range(stage.partitions)
        ]

    (folder / "in.csv").write_text("id,name\na,Ada\n")
    where = ["--connect", server.native_address, *ALICE]
    source = ["in.csv", "--key", "id", "--json", *where, "--table"]
    succeed("stele", "import", *source, "alone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STELE_BIN", str(STELE.resolve()))
        assert stele_import.main([*source, "job"], run_here) == 0
    assert json.loads(capfd.readouterr().out)
    for table in ("alone", "job"):
        assert "a,Ada" in succeed("stele", "export", table, *where)


def test_hbase(server):
    settings = dict(line.split("=") for line in recipe("hbase").split())
    command = java_command("CellDesk", server.address, settings=settings)
    found = succeed(*command, input=f"get,pets,f,{b'p1'.hex()},{b'name'.hex()}\n")
    assert found.strip().endswith("," + b"Tom".hex())


def test_happybase_by_proxy(server, proxy, folder, capsys):
    exec(recipe("happybase", proxy.ports), {"happybase": library("happybase")})
    assert "Tom" in capsys.readouterr().out
    thrift = ["--thrift", f"localhost:{server.ports['thrift']}"]
    with Proxy(folder, *thrift, *ALICE) as own, closing(connect(own.ports["thrift"])) as alice:
        assert alice.table("pets").row(b"p1") == {b"f:name": b"Tom"}
    with Proxy(folder, *thrift, *ALICE[:2]) as own, closing(connect(own.ports["thrift"])) as nobody:
        assert "Tom" not in failure(nobody.table("pets").row, b"p1")


def test_bigtable_in_python(server, proxy, folder):
    address = f"127.0.0.1:{proxy.ports['bigtable']}"
    with Stubs(address) as stubs:
        table = stubs.create_table("projects/p/instances/i", ["f"], "pets")
        table.write(b"p1", {"set_cell": {"family_name": "f", "value": b"Tom"}})
    variables = environment(address) | {"PYTHONPATH": str(python_packages())}
    script = recipe("bigtable", server.ports)
    assert "Tom" in succeed(sys.executable, "-c", script, variables=variables)

    flags = ["--bigtable", f"localhost:{server.ports['bigtable']}", *ALICE[:2]]
    with (
        Proxy(folder, *flags) as own,
        Stubs(f"127.0.0.1:{own.ports['bigtable']}") as nobody,
        refused("UNAUTHENTICATED"),
    ):
        nobody.admin.GetTable(name=table.name)


CLIENTS = [test_clients.go, *([test_clients.java, test_clients.node] if FULL else [])]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("way", ["proxy", "direct"])
def test_bigtable_in_other_languages(server, proxy, folder, client, way):
    command, variables = client()
    if way == "proxy":
        variables |= environment(f"127.0.0.1:{proxy.ports['bigtable']}")
    else:
        variables |= environment(f"localhost:{server.ports['bigtable']}")
        files = {"CA": "ca.pem", "CERT": "alice.pem", "KEY": "alice.key"}
        variables |= {f"STELE_TLS_{name}": str(folder / file) for name, file in files.items()}
    instance = f"{client.__name__}-{way}"
    assert succeed(*command, instance, variables=variables, input="writes\n") == "ok\n"
