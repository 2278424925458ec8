# SPDX-License-Identifier: MIT
import re

from _check import blames, live, slowest_by_client, takes, truth, why
from etaptest import OUT, equal, run

felt, slowest, seen = truth(), slowest_by_client("requests"), live("requests")
OUTCOMES = {"pieces": "answered", "unread": "abandoned", "giveup": "abandoned", "hangup": "unanswered",
            "overlap": "answered", "hops": "answered"}
for case, outcome in OUTCOMES.items():
    for request in slowest[f"c-{case}"], seen[f"c-{case}"][-1]:
        takes(request, felt[case])
        equal((request["outcome"], request["unfinished"], request["stream_ns"]), (outcome, False, None), case)
        equal(request["multiplexed"], case == "overlap", f"whether {case} is multiplexed")
        blames(request, "worker-1" if case == "overlap" else f"s-{case}", "timer")
equal([request["outcome"] for request in why("requests", "--client", "c-unread")], ["abandoned", "answered"])
equal([request["latency_ns"] > 0.25e9 for request in why("requests", "--client", "c-overlap")], [True, False, False])
equal(len(why("requests", "--client", "c-pieces")), 3, "the requests before, in and after the pieces")

[stream] = [request for request in why("requests", "--client", "c-stream") if request["stream_ns"]]
assert stream["stream_ns"] >= 0.5e9 > stream["latency_ns"], stream

hang = slowest["c-hang"]
equal((hang["outcome"], hang["unfinished"]), ("unanswered", True))
blames(hang, "s-hang", "timer")
equal([request["outcome"] for request in seen["c-hang"]], ["unanswered", "answered"], "the hang as it was watched")
takes(seen["c-hang"][1], felt["hang"])

# No record shows the send of these two, so their time begins no earlier than the server can tell.
for case in "fastopen", "mptcp":
    [request] = why("requests", "--server", f"s-{case}")
    takes(request, felt[case])
    blames(request, f"s-{case}", "timer")

# The server is the process, whichever of its threads replies.
equal(why("requests", "--server", "s-overlap")[0]["request"], slowest["c-overlap"]["request"])
text = run("etap", "why", "--server", "s-hops", OUT / "requests.etap").stdout
assert re.search(r"victims .*\n +1 .*s-hops", text), text

inside = why("client")
equal([(request["request"], request["client"]["comm"], request["server"]) for request in
       sorted(inside, key=lambda request: request["request"])], [(n + 1, "c-inside", None) for n in range(20)])
