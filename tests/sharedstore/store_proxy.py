"""Stands between Stele and a store, and lets a test decide what becomes of each request."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from store_servers import fetch


class Exchange(BaseHTTPRequestHandler):
    """One request. If it is not answered, its connection is closed."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = True
        self.server.decide(self)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def forward(self, port):
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        return fetch(port, self.command, self.path, headers, self.body)

    def answer(self, status, headers, body, cut=False):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("connection", "content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)
        self.close_connection = cut

    def log_message(self, *arguments):
        pass


class Proxy(ThreadingHTTPServer):
    def __init__(self, decide):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.decide = decide
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *arguments):
        self.shutdown()
        self.server_close()
