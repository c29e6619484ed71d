"""A node's HTTP port, as the console and Prometheus use it."""

import base64
import http.client
import json
import random
import re
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from hbase_servers import Stele

ROOT = Path(__file__).resolve().parents[2]


def promtool(*arguments, input=None):
    done = subprocess.run(["promtool", *arguments], input=input, capture_output=True, timeout=120)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


class Port:
    def __init__(self, banner):
        self.address = re.search(r"HTTP +http://([\d.:]+)", banner)[1]
        self.url = f"http://{self.address}/"

    def request(self, method, path, body=None):
        with closing(http.client.HTTPConnection(self.address, timeout=120)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            return reply, reply.read()

    def view(self, name):
        reply, body = self.request("GET", f"/console/{name}")
        assert reply.status == 200, body
        return json.loads(body)

    def attempt(self, statement, *parameters, **fields):
        """The lines of its reply. A parameter is bytes."""
        encoded = [{"base64": base64.b64encode(value).decode()} for value in parameters]
        request = json.dumps({"hql": statement, "parameters": encoded, **fields})
        return list(map(json.loads, self.request("POST", "/v1/hql", request)[1].splitlines()))

    def hql(self, statement, *parameters, **fields):
        lines = self.attempt(statement, *parameters, **fields)
        assert lines[-1]["type"] == "done", lines[-1]
        return lines

    def scrape(self):
        reply, body = self.request("GET", "/metrics")
        assert reply.status == 200, body
        return body

    def metrics(self):
        """By series, as the page spells them."""
        lines = (line for line in self.scrape().decode().split("\n") if line[:1] not in "#")
        return {series: float(value) for series, value in (line.rsplit(" ", 1) for line in lines)}


@contextmanager
def running_server(folder, *flags):
    with Stele(folder, *flags) as server:
        port = Port(server.log())
        port.server = server
        yield port


@contextmanager
def reading(port, table, choose):
    """Meanwhile, it keeps reading the rows that `choose` draws from a random source."""
    stop = threading.Event()

    def read():
        source = random.Random(1)
        while not stop.wait(0.01):
            rows = " OR ".join(f"ROW = '{choose(source)}'" for _ in range(20))
            port.hql(f"SELECT * FROM {table} WHERE ({rows})")

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
