# SPDX-License-Identifier: MIT
"""A stand-in for an OpenTelemetry collector. As a program, `collector.py PORT FOLDER` saves each body."""
import queue
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace


class Collector(HTTPServer):
    """Gives each of `answers`, a (status, headers, body), in turn, and then accepts everything."""

    def __init__(self, answers=(), port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.answers, self.requests = list(answers), queue.Queue()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, headers, answer = self.server.answers.pop(0) if self.server.answers else (200, {}, b"")
        self.server.requests.put(SimpleNamespace(path=self.path, headers=self.headers, body=body, time=time.monotonic()))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(answer)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir()
    for number, request in enumerate(iter(Collector(port=int(sys.argv[1])).requests.get, None), 1):
        Path(sys.argv[2], str(number)).write_bytes(request.body)
