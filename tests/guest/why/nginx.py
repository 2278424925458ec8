# SPDX-License-Identifier: MIT
from _check import blames, truth, why
from _otlp import check_schema, export
from etaptest import OUT, equal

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
