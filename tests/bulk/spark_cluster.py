"""A real standalone Spark on loopback: a master and two workers. It is installed on first use."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from hbase_servers import CHEAP_JVM, STELE, Daemon
from store_servers import TIMEOUT_SECONDS, free_port, pip_packages

HERE = Path(__file__).resolve().parent
JVM = " ".join(["-Djava.net.preferIPv4Stack=true", *(f for f in CHEAP_JVM if "Xmx" not in f)])


class Spark:
    def __init__(self, folder):
        self.folder = folder
        self.home = pip_packages("pyspark", HERE / "spark-requirements.txt") / "pyspark"
        self.port = free_port()
        self.url = f"spark://127.0.0.1:{self.port}"
        self.variables = {
            "SPARK_HOME": self.home,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_LOCAL_DIRS": folder,
            "SPARK_DAEMON_JAVA_OPTS": JVM,
            "PYSPARK_PYTHON": sys.executable,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def command(self, program, *arguments):
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        return ["env", *variables, self.home / "bin" / program, *map(str, arguments)]

    def daemon(self, name, main, *arguments):
        """Its status page cannot be turned off, so that is on loopback too."""
        common = ["--host", "127.0.0.1", "--webui-port", 0]
        command = self.command("spark-class", f"org.apache.spark.deploy.{main}", *common)
        return Daemon(self.folder / name, [*command, *map(str, arguments)])

    def submit(self, script, *arguments, settings=None):
        """Spark logs to stderr, and sends all that the script prints to stdout."""
        settings = {
            "spark.ui.enabled": "false",
            "spark.executor.memory": "512m",
            "spark.driver.extraJavaOptions": JVM,
            "spark.executor.extraJavaOptions": JVM,
            # Wait for both workers.
            "spark.cores.max": 2,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{TIMEOUT_SECONDS}s",
            **(settings or {}),
        }
        options = [f"--conf={name}={value}" for name, value in settings.items()]
        return subprocess.run(
            self.command("spark-submit", "--master", self.url, *options, script, *arguments),
            env={**os.environ, "STELE_BIN": str(STELE.resolve())},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )


@contextlib.contextmanager
def running_spark(folder):
    spark = Spark(folder)
    with contextlib.ExitStack() as stack:
        master = stack.enter_context(spark.daemon("master", "master.Master", "--port", spark.port))
        master.wait_until(lambda: "New state: ALIVE" in master.log())
        for name in ("worker1", "worker2"):
            options = ["--cores", 1, "--memory", "1g", "--work-dir", folder / name]
            worker = stack.enter_context(spark.daemon(name, "worker.Worker", *options, spark.url))
            # Only if it is asked to stop does it end its executors.
            stack.callback(worker.process.wait, TIMEOUT_SECONDS)
            stack.callback(worker.process.terminate)
        master.wait_until(lambda: master.log().count("Registering worker") == 2)
        yield spark
