"""A small MariaDB on loopback, and its own client."""

import getpass
import subprocess
from contextlib import contextmanager

from hbase_servers import Daemon
from store_servers import TIMEOUT_SECONDS, free_port

SMALL = [
    "--debug-no-sync",
    "--innodb-buffer-pool-size=16M",
    "--innodb-log-file-size=8M",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-file-per-table=0",
    "--innodb-doublewrite=0",
    "--innodb-use-native-aio=0",
    "--aria-pagecache-buffer-size=4M",
    "--key-buffer-size=1M",
]


class MariaDb(Daemon):
    """Its own zone is three hours east of UTC. `certificate` is the one that it shows for TLS."""

    def __init__(self, folder):
        self.port = free_port()
        self.certificate, key = make_certificate(folder)
        place = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"]
        install = ["mariadb-install-db", *place, *SMALL, "--skip-test-db", "--skip-name-resolve"]
        install.append("--auth-root-authentication-method=normal")
        subprocess.run(install, check=True, capture_output=True)
        command = ["env", "TZ=EAST-3", "/usr/sbin/mariadbd", *place, *SMALL, "--skip-name-resolve"]
        command += ["--bind-address=127.0.0.1", f"--port={self.port}", "--socket=socket"]
        super().__init__(folder, [*command, f"--ssl-cert={self.certificate}", f"--ssl-key={key}"])
        self.wait_until(lambda: "ready for connections" in self.log())
        self.client = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{self.port}", "-uroot", "-N"]
        self.client += ["--skip-ssl", "--default-character-set=utf8mb4", "--unbuffered"]
        self.client += ["--init-command=SET time_zone = '+00:00', sql_mode = ''"]
        self.sql("CREATE DATABASE d CHARACTER SET utf8mb4")
        self.client.append("d")

    def sql(self, script):
        """What the client prints, as lines of fields, with its escapes."""
        result = subprocess.run(
            self.client, input=script.encode(), capture_output=True, timeout=TIMEOUT_SECONDS
        )
        assert result.returncode == 0, result.stderr
        return [line.split(b"\t") for line in result.stdout.split(b"\n")[:-1]]

    @contextmanager
    def session(self, first, last=""):
        """Runs `first` before the block and `last` after it, on one connection."""
        with subprocess.Popen(self.client, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
            client.stdin.write(f"{first}; SELECT 1;\n".encode())
            client.stdin.flush()
            assert client.stdout.readline() == b"1\n"
            yield
            client.communicate(last.encode(), TIMEOUT_SECONDS)
        assert client.returncode == 0


def make_certificate(folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return certificate, key
