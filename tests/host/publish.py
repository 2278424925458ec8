# SPDX-License-Identifier: MIT
"""etapd-publish between a stand-in for etapd and one for a collector; and the rules for Prometheus."""
import gzip
import json
import os
import queue
import socket
import subprocess
import tempfile
import threading
import urllib.request
from contextlib import contextmanager, suppress

import otlp
from collector import Collector
from etaptest import ROOT, equal, run

NAME = 'a"b\\c\n\x1b'
OVERVIEW = {"host": "box", "started": 7, "cpu_ns": 1500000000, "services": [
    {"name": NAME, "address": "tcp :80", "threshold": 10**8, "total_ns": 2 * 10**9, "slow": 1, "spent": {"disk": 10**9},
     # Bucket 24 starts at 1 ms, and 64 at 1,024 ms.
     "buckets": [0] * 23 + [5, 3] + [0] * 39 + [1]}]}
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def verdict(number, protocol, text, status):
    stack = {"list": [{"function": "nap", "file": "a.c", "line": 9}, {"function": "main"}]}
    return {"time": 10**18, "service": "web", "address": "tcp :80", "traceparent": f"00-{TRACE}-00f067aa0ba902b7-01",
            "server": {"container": "shop", "pod": "shop-1"},
            "request": {"number": number, "root": number, "latency": 10**9, "name": "tcp :80",
                        "server": {"key": 5, "pid": 5, "program": "web"},
                        "operation": {"protocol": protocol, "text": text, "status": status, "failed": True},
                        "culprit": {"cause": "timer", "ns": 10**9}, "steps": [{"ns": 10**9, "cause": "timer", "stack": stack}]}}


class Daemon:
    """Gives its verdicts until they are noted as pushed."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(dir="/tmp")
        self.path, self.verdicts, self.notes = f"{self.folder.name}/socket", [], queue.Queue()
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(self.path)
        self.listener.listen()
        os.chmod(self.folder.name, 0o755)
        os.chmod(self.path, 0o666)
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            # A publisher may be killed while it waits for its answer.
            with suppress(ConnectionError), self.listener.accept()[0] as client, tempfile.TemporaryFile("w+") as file:
                command, *words = client.recv(1000).decode().split("\0")
                if command == "pushed":
                    self.verdicts = []
                    self.notes.put((int(words[2]), int(words[3])))
                file.writelines(json.dumps(line) + "\n" for line in ([OVERVIEW] if command == "overview" else self.verdicts))
                file.flush()
                socket.send_fds(client, [b"\0".join([b"ok", b"run", b"7", b"next", b"9", b""])], [file.fileno()])


@contextmanager
def publisher(*options, **variables):
    environment = {"PATH": os.environ["PATH"], **{f"OTEL_EXPORTER_OTLP_{key}": value for key, value in variables.items()}}
    with subprocess.Popen(["etapd-publish", "--socket", daemon.path, "--ready", "/dev/stdout", *options],
                          stdout=subprocess.PIPE, env=environment) as process:
        try:
            equal(process.stdout.readline(), b"ready\n")
            yield process
        finally:
            process.kill()


def offer():
    daemon.verdicts = [verdict(1, "http", "GET /orders/{id}", "404"), verdict(2, "postgresql", "SELECT ?", "40P01")]


daemon = Daemon()
with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
with publisher("--metrics", str(port)) as process:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()
    status = open(f"/proc/{process.pid}/status").read()
    assert "CapPrm:\t0000000000000000" in status and "Uid:\t0" not in status, status
    assert f"0100007F:{port:04X} 00000000:0000 0A" in open("/proc/net/tcp").read()
    assert "in use" in run("etapd-publish", "--metrics", port, status=1).stderr
run("promtool", "check", "metrics", input=text)
values = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
labels = r'service="a\"b\\c\\n\\x1b",address="tcp :80",side="server"'
equal([values[f'etap_request_duration_seconds_bucket{{{labels},le="{bound}"}}']
       for bound in ("0.0005", "0.001", "0.002", "1.024", "2.048", "+Inf")], ["0", "5", "8", "8", "9", "9"])
equal(float(values[f'etap_slow_seconds_total{{{labels},cause="disk"}}']), 1)
equal(float(values["etap_cpu_seconds_total"]), 1.5)

rules = list((ROOT / "system/prometheus").glob("*.yml"))
run("promtool", "check", "rules", *rules)
for rule in rules:
    for word in rule.read_text().replace("(", " ").replace("[", " ").split():
        assert not word.startswith("etap_") or any(key.split("{")[0] == word for key in values), f"{rule} has {word}"

# The second answer is a partial success, with one span rejected.
collector = Collector([(503, {"Retry-After": "2"}, b""), (200, {"Content-Type": "application/x-protobuf"}, b"\x0a\x06\x08\x01\x12\x02no"),
                       (400, {}, b"")])
offer()
with publisher("--otlp", collector.url + "/base/", HEADERS="Authorization=Basic%20eA==, x = 1", COMPRESSION="GZIP"):
    first, second = collector.requests.get(timeout=60), collector.requests.get(timeout=60)
    equal(daemon.notes.get(timeout=60), (1, 1), "pushed and dropped")
    offer()
    equal(daemon.notes.get(timeout=60), (0, 2), "what a refusal drops")
assert second.time - first.time >= 2 and first.body == second.body
equal((first.path, first.headers["Authorization"], first.headers["x"]), ("/base/v1/traces", "Basic eA==", "1"))
spans = otlp.decode(gzip.decompress(first.body))
http, sql = spans
equal((http["name"], http["traceId"], http["parentSpanId"], http.get("status")), ("GET", TRACE, "00f067aa0ba902b7", None))
equal([http["attributes"][key] for key in ("url.path", "http.response.status_code")], ["/orders/{id}", 404])
equal((sql["attributes"]["db.query.text"], sql["status"]), ("SELECT ?", {"code": 2, "message": "40P01"}))
equal((http["resource"]["k8s.pod.name"], http["resource"]["host.name"]), ("shop-1", "box"))
assert {"key": "code.stacktrace", "value": {"stringValue": "nap (a.c:9)\nmain"}} in http["events"][0]["attributes"]

collector = Collector([(200, {"Content-Type": "application/json"}, b'{"partialSuccess": {"rejectedSpans": "2"}}')])
offer()
with publisher("--otlp", "env", ENDPOINT="http://127.0.0.1:1", TRACES_ENDPOINT=collector.url + "/exact", PROTOCOL="http/json"):
    equal(daemon.notes.get(timeout=60), (0, 2), "what a partial success drops")
request = collector.requests.get()
equal((request.path, otlp.spans_of(request.body.decode())), ("/exact", spans), "the same as JSON")

for options, variables, said in ((["--metrics", "http://x:1"], {}, "takes a port"), (["--otlp", "ftp://127.0.0.1"], {}, "only HTTP"),
                                 (["--otlp", collector.url], {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "http/protobuf")):
    error = run("etapd-publish", "--ready", "/dev/null", *options, status=2, env={**os.environ, **variables}).stderr
    assert said in error, error
