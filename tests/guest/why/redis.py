# SPDX-License-Identifier: MIT
from _check import blames, steps, truth, why
from etaptest import equal, scale

known = truth()
requests = sorted(why("redis"), key=lambda request: request["time"])
scenes = [requests]
if scale(0, 1, 0):
    scenes.append(sorted(why("noisy", "--server", known["redis"]), key=lambda request: request["time"]))
    assert why("noisy", "--client", "pgbench")


def saying(words, among=requests):
    return [request for request in among if words in (request["payload"] or "")]


for among in scenes:
    for turn, (command, doing) in enumerate((("DEBUG", "timer"), ("EVAL", "cpu"))):
        [hog] = saying(command, among)
        blames(hog, known["redis"], doing)
        for key, client in ("k1", 12), ("k2", 14), ("k3", 16):
            victim = saying(key, among)[turn]
            equal(victim["client"]["pid"], known[f"client{client}"])
            blames(victim, known["redis"], "queued", known["client10"])
            equal((victim["culprit"]["doing"], victim["culprit"]["request"]), (doing, hog["request"]))
            equal(victim["culprit"]["operation"].split()[0], command)
    assert any(step["function"] for step in steps(hog["path"])), hog

# BLPOP waits for the other client's push. What is published later is no part of SUBSCRIBE's reply.
[blocking] = saying("BLPOP")
blames(blocking, known["shell"], "timer")
[subscribe] = saying("SUBSCRIBE")
assert subscribe["time"] + subscribe["latency_ns"] < saying("PUBLISH")[0]["time"], subscribe
equal(len(saying("GET\r\n$16")), 2, "the pipelines")
equal(sum((request["client"]["comm"], request["operation"]) == ("redis-benchmark", "GET") for request in requests), 8,
      "their commands")
equal({request["client"]["comm"] for request in requests}, {"redis-cli", "redis-benchmark"})
