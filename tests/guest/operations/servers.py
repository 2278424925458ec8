# SPDX-License-Identifier: MIT
from etaptest import OUT, equal, rows, run

recording = OUT / "servers.etap"
requests = {request["operation"]: request for request in rows("etap", "why", "--json", recording)}
equal(set(requests) - {None}, {"PING", "DEBUG SLEEP", "GET", "GET /quick/{id}", "GET /slow/{id}", "GET /slow/tls", "GET /quick/tls"})
assert "SECRET" not in run("etap", "dump", recording).stdout

victim = requests["GET"]
equal((victim["culprit"]["operation"], victim["culprit"]["request"]), ("DEBUG SLEEP", requests["DEBUG SLEEP"]["request"]))
heading, where, verdict = run("etap", "why", "--request", victim["request"], recording).stdout.splitlines()[:3]
assert heading.startswith(f"Request {victim['request']}  GET    "), heading
assert "-> redis-server" in where and verdict.endswith(": DEBUG SLEEP"), (where, verdict)

for end in "{id}", "tls":
    quick, slow = requests[f"GET /quick/{end}"], requests[f"GET /slow/{end}"]
    equal((quick["status"], slow["status"], slow["multiplexed"]), ("204", "200", False))
    assert quick["time"] + quick["latency_ns"] < slow["time"] + slow["latency_ns"] and slow["latency_ns"] > 0.5e9, (quick, slow)
    equal(slow["server"]["comm"], "nginx")
