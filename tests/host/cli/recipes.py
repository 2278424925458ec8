# SPDX-License-Identifier: MIT
"""The manual's recipe for sending spans fails whenever a span did not arrive."""
import json
import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from etaptest import ROOT, equal, run

recipes = [code for page in ROOT.glob("docs/*.md") for code in re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())
           if "$COLLECTOR/v1/traces" in code]
equal(len(recipes), 1, "the number of recipes")
answers, received = [], []


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        received.append((self.path, self.headers["Content-Type"], json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.send_response(answers.pop(0))
        self.send_header("Content-Length", "0")
        self.end_headers()


server = HTTPServer(("127.0.0.1", 0), Collector)
threading.Thread(target=server.serve_forever, daemon=True).start()
os.environ |= {"COLLECTOR": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}


def send(*statuses, prologue=""):
    answers[:], received[:] = statuses, []
    return run("bash", "-c", prologue + recipes[0], status=None).returncode


shutil.copy(ROOT / "tests/fixtures/format-1.etap", "trace.etap")
equal(send(200), 0)
equal(received, [("/v1/traces", "application/json", json.loads(Path("spans.json").read_text()))])
assert send(503), "a refusal went unnoticed"
THREE_LINES = "etap() { printf '{}\\n{}\\n{}\\n' >spans.json; }\n"
equal((send(200, 200, 200, prologue=THREE_LINES), len(received)), (0, 3))
assert send(200, 503, 200, prologue=THREE_LINES), "a refusal before the last line went unnoticed"
os.remove("trace.etap")
assert send(200, 200, 200) and not received, "an older export was sent in place of one that failed"
