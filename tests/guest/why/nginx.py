# SPDX-License-Identifier: MIT
from _check import blames, truth, why
from etaptest import OUT, equal, run, scale
from otlp import check_schema, export

known = truth()
requests = why("nginx")
fetches = [request for request in requests if request["client"]["comm"] == "curl" and request["kind"] == "exchange"]
equal(len(fetches), 19, "the number of fetches")
equal(sorted(request["name"] for request in fetches[:4]), ["tcp :9001", "tcp :9001", "tcp :9002", "tcp :9003"])
for request in fetches[:4]:
    assert request["latency_ns"] > 0.55e9, request
    equal(request["server"]["pid"], known["proxy"])
    blames(request, known["upstream"], "timer")
    [hop] = [hop for hop in requests if hop["parent"] == request["request"]]
    assert hop["latency_ns"] > 0.55e9, hop
[voucher] = [request for request in requests if request["kind"] == "voucher"]
equal(voucher["name"], "checkout")
assert any(step["pid"] == known["upstream"] and step["cause"] == "timer" and step["ns"] > 0.5e9
           for step in voucher["path"]), voucher

if scale(0, 1, 0):
    assert why("noisy", "--client", "pgbench")
    slowest = why("noisy", "--client", "curl")[:3]
    equal(sorted(request["name"] for request in slowest), ["tcp :9001", "tcp :9002", "tcp :9003"])
    for request in slowest:
        blames(request, known["upstream"], "timer")

# The options, as people type them.
path = OUT / "nginx.etap"
equal(why("nginx", "--client", "/usr/bin/CURL", "--server", "nginx"), fetches)
equal(why("nginx", "--slowest", "3"), requests[:3])
equal(why("nginx", "--over", "0.55s"), [request for request in requests if request["latency_ns"] >= 0.55e9])
equal(why("nginx", "--request", fetches[5]["request"]), [fetches[5]])
equal(len(why("nginx", "--pid", known["upstream"])), 16)
assert "no request matches" in run("etap", "why", "--client", "nobody", path).stderr
assert "no request 9999" in run("etap", "why", "--request", "9999", path, status=1).stderr
for wrong in ["--over", "100"], ["--slowest", "0"], ["--keep", "1"], [path], ["--", "true"]:
    run("etap", "why", path, *wrong, status=2)

text, spans = export(OUT / "nginx.etap")
equal(len(spans), len(requests), "the number of spans")
by_number = {span["attributes"]["etap.request"]: span for span in spans}
for request in requests:
    span = by_number[request["request"]]
    equal(int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"]), request["latency_ns"])
    equal(span["attributes"]["etap.cause"], request["culprit"]["cause"])
    assert abs(int(span["startTimeUnixNano"]) / 1e9 - known["wall"]) < 600, span
    assert span["resource"]["host.name"] and span["resource"]["etap.boot_id"], span
    if request["parent"]:
        parent = by_number[request["parent"]]
        equal((span["parentSpanId"], span["traceId"]), (parent["spanId"], parent["traceId"]))
joined = [span for span in spans if span["traceId"] == "0af7651916cd43dd8448eb211c80319c"]
equal(len(joined), 3, "the hops in the app's trace")
equal(by_number[voucher["request"]]["parentSpanId"], "b7ad6b7169203331")
_, spans = export(OUT / "nginx.etap", "--pid", known["upstream"])
equal(len(spans), 16, "the upstream's spans")
check_schema(text)
