# SPDX-License-Identifier: MIT
from _check import blames, steps, truth, why
from etaptest import equal

known = truth()
for name, doing, own in ("sleep", "timer", "timer"), ("lua", "cpu", "cpu"):
    equal(len(why(name)), 4, "the number of requests")
    for victim in 12, 14, 16:
        [request] = why(name, "--client", known[f"client{victim}"])
        blames(request, known["redis"], "queued", known["client10"])
        equal(request["culprit"]["doing"], doing)
    [hog] = why(name, "--client", known["client10"])
    blames(hog, known["redis"], own)
    equal(request["culprit"]["request"], hog["request"])
assert "EVAL" in hog["payload"], hog
assert any(step["function"] for step in steps(hog["path"])), hog

# BLPOP waits for the other client's push. What is published later is no part of SUBSCRIBE's reply.
requests = why("others")
assert "BLPOP" in requests[0]["payload"], requests[0]
blames(requests[0], known["shell"], "timer")
[subscribe] = [request for request in requests if "SUBSCRIBE" in request["payload"]]
assert subscribe["latency_ns"] < 0.5e9, subscribe
equal(sum("GET\r\n$16" in request["payload"] for request in requests), 2, "the pipelines")
