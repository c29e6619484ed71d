"""Speaks HTTP to `stele serve` without the Python client."""

import http.client
import json
import re
import socket
from contextlib import closing, contextmanager

from cli_programs import TIMEOUT_SECONDS, Server

JSON = {"Content-Type": "application/json"}


class Http:
    def __init__(self, port):
        self.port = port
        self.address = f"127.0.0.1:{port}"

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS))

    def dial(self):
        return socket.create_connection(("127.0.0.1", self.port), TIMEOUT_SECONDS)

    def request(self, method, path, body=None, headers=()):
        """Returns the response, with its `body` read."""
        with self.connect() as connection:
            connection.request(method, path, body, dict(headers))
            response = connection.getresponse()
            response.body = response.read()
            return response

    def post(self, body, headers=JSON, path="/v1/hql"):
        """Returns the status and the lines."""
        response = self.request("POST", path, body, headers)
        return response.status, [json.loads(line) for line in response.body.splitlines()]

    def ask(self, hql, *parameters, **fields):
        return self.post(json.dumps({"hql": hql, "parameters": parameters, **fields}))

    def run(self, hql, *parameters, **fields):
        """The lines of a statement that must succeed."""
        status, lines = self.ask(hql, *parameters, **fields)
        assert (status, lines[-1]["type"]) == (200, "done"), lines[-1]
        return lines

    def error(self, hql, *parameters, **fields):
        """The only line of one that must fail, and its `status`."""
        status, [line] = self.ask(hql, *parameters, **fields)
        assert line["type"] == "error"
        return {**line, "status": status}

    def begin(self):
        return self.run("BEGIN")[0]["transaction"]

    def exchange(self, request):
        """Sends raw bytes, and returns all that comes back."""
        with self.dial() as peer:
            peer.sendall(request)
            return b"".join(iter(lambda: peer.recv(65536), b""))


def port_in(banner):
    found = re.search(r"HTTP +http://\S+:(\d+)", banner)
    return found and int(found[1])


@contextmanager
def serving(folder, *flags, limits=()):
    """An Http, whose `server` is the process."""
    server = Server(folder / "data", folder / "log", flags, limits)
    with server.process:
        try:
            assert server.ready, server.log()
            http = Http(next(filter(None, map(port_in, server.process.stdout))))
            http.server = server
            yield http
        finally:
            server.kill()
    assert "Sanitizer" not in server.log()
