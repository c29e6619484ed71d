"""Google's Go, Java and Node clients, each used as an application would use it.

A program in each language takes an instance's id, and reads the name of a scenario from each line
of its input. It answers "ok" or "failed", with the reason on its standard error. Before that it may
say "restart", and wait for a line that comes once the server has been killed and started again.
"""

import hashlib
import shutil
import subprocess
import threading

import pytest
from bigtable_clients import HERE, environment, go_program
from bigtable_servers import LongScanStele
from hbase_servers import CHEAP_JVM, compile_java
from store_servers import TIMEOUT_SECONDS, installed, maven_jars

SCENARIOS = [
    "schema",
    "writes",
    "bulk",
    "ranges",
    "filters",
    "big_values",
    "transactions",
    "aggregates",
    "sampling",
    "drop_range",
    "errors",
    "cancel",
    "resume",
]
NODE = "nodejs=24.16.0"


def go():
    return [go_program("scenarios")], {}


def java():
    jars = maven_jars("bigtable-java", HERE / "java/pom.xml")
    return ["java", *CHEAP_JVM, "-cp", compile_java(HERE / "java", jars), "Driver"], {}


def recent_node():
    """The client needs Node 22."""
    if program := shutil.which("node"):
        version = subprocess.check_output([program, "--version"], text=True)
        if int(version.removeprefix("v").partition(".")[0]) >= 22:
            return program
    channel = ["--override-channels", "-c", "conda-forge"]
    prefix = installed(
        NODE.replace("=", "-"), "micromamba", lambda to: ["create", "-qy", "-p", to, *channel, NODE]
    )
    return prefix / "bin/node"


def node():
    def install(to):
        to.mkdir()
        for name in ("package.json", "package-lock.json"):
            shutil.copy(HERE / "node" / name, to)
        return ["ci", "--prefix", to, "--ignore-scripts", "--omit=optional", "--no-audit"]

    version = hashlib.sha256((HERE / "node/package-lock.json").read_bytes()).hexdigest()[:8]
    modules = installed(f"bigtable-node-{version}", "npm", install) / "node_modules"
    return [recent_node(), HERE / "node/scenarios.js"], {"NODE_PATH": str(modules)}


@pytest.fixture(scope="module", params=[go, java, node])
def run(request, tmp_path_factory):
    """Runs a scenario, and returns the program's answer and what it logged meanwhile."""
    command, variables = request.param()
    folder = tmp_path_factory.mktemp("client")
    log_path = folder / "client.log"
    with (
        LongScanStele(folder) as server,
        log_path.open("w") as log,
        log_path.open(errors="replace") as logged,
        subprocess.Popen(
            [*command, "i"],
            env=environment(server.bigtable_address) | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as program,
    ):

        def ask(line):
            # Some clients retry for hours.
            watchdog = threading.Timer(TIMEOUT_SECONDS, program.kill)
            watchdog.start()
            try:
                print(line, file=program.stdin, flush=True)
                return program.stdout.readline().strip()
            finally:
                watchdog.cancel()

        def run_scenario(name):
            answer = ask(name)
            if answer == "restart":
                server.restart()
                answer = ask("")
            return answer, logged.read()

        yield run_scenario
        program.kill()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(run, scenario):
    answer, log = run(scenario)
    assert answer == "ok", log
