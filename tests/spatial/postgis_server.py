"""A private PostgreSQL with PostGIS and its own client. bench/ uses it too."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
TIMEOUT_SECONDS = 600
# For tests. With no `settings`, a server has PostgreSQL's defaults, and is durable.
SMALL = {"fsync": "off", "shared_buffers": "64MB", "autovacuum": "off", "jit": "off"}


class PostGis:
    """Leaving a `with` block stops it and removes its files. libpq reaches it by `conninfo`.

    Its files go in a new folder in `parent`, by default the temporary directory. PostgreSQL refuses
    to be root, so root runs it as the user postgres, who must be able to enter `parent`. It listens
    on a Unix socket there, and on loopback too if it is given a `port`.
    """

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        parent: Path | None = None,
        port: int | None = None,
    ):
        self.folder = Path(tempfile.mkdtemp(prefix="postgis-", dir=parent)).resolve()
        place = {
            "listen_addresses": "127.0.0.1" if port else "",
            "port": port or 5432,
            "unix_socket_directories": self.folder,
        }
        self.conninfo = f"host='{self.folder}' port={place['port']} user=postgres dbname=postgres"
        self.client = [str(PROGRAMS / "psql"), "-XqAt", "-F\t", "-vON_ERROR_STOP=1", self.conninfo]
        self.process: subprocess.Popen[bytes] | None = None
        try:
            self._start({**(settings or {}), **place})
            self.sql("CREATE EXTENSION postgis")
        except BaseException:
            self.stop()
            raise

    def _start(self, settings: Mapping[str, object]) -> None:
        how: dict[str, Any] = {"cwd": self.folder, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "postgres", "postgres")
            how |= {"user": "postgres", "group": "postgres", "extra_groups": []}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        log_path = self.folder / "output.log"
        with log_path.open("w") as log:
            how |= {"stdout": log, "stderr": log}
            initdb = ["--no-sync", "--no-locale", "-EUTF8", "-Atrust", "-Upostgres", "data"]
            if subprocess.run([PROGRAMS / "initdb", *initdb], **how).returncode != 0:
                raise RuntimeError(f"initdb failed:\n{log_path.read_text()}")
            self.process = subprocess.Popen([PROGRAMS / "postgres", "-Ddata", *flags], **how)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while subprocess.run([PROGRAMS / "pg_isready", "-qd", self.conninfo]).returncode != 0:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"PostgreSQL did not start:\n{log_path.read_text()}")
            time.sleep(0.05)

    def sql(self, script: str, timeout: float = TIMEOUT_SECONDS) -> list[list[str]]:
        """What psql prints, as lines of fields. The script may hold COPY's data, or \\copy."""
        done = subprocess.run(
            self.client, input=script, capture_output=True, encoding="utf-8", timeout=timeout
        )
        if done.returncode != 0:
            raise RuntimeError(f"psql failed: {done.stderr}")
        return [line.split("\t") for line in done.stdout.split("\n")[:-1]]

    def stop(self) -> None:
        if self.process is not None:
            self.process.send_signal(signal.SIGQUIT)  # At once, and its children too.
            self.process.wait()
        shutil.rmtree(self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
