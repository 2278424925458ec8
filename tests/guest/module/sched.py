# SPDX-License-Identifier: MIT
import json

from etaptest import equal, rows

truth = json.load(open("truth"))
parent, sleeper, victim = truth["parent"], truth["sleeper"], truth["victim"]
records = rows("etapdump", "--json", "sched.etap")


def of(event, tid=None):
    return [r for r in records if r["event"] == event and tid in (None, r["tid"])]


equal([r["fields"]["child"] for r in of("task.fork", parent)], [sleeper, victim])
assert of("task.exec", parent)[0]["fields"]["path"].endswith("/sched_truth")
equal([r["fields"] for r in of("task.exit", victim) + of("task.exit", sleeper)],
      [{"status": 42, "signal": 0, "last": True}, {"status": 0, "signal": 15, "last": True}])

# The parent may read its child's count before that has switched away for the last time.
switches = of("sched.switch", sleeper)
assert truth["switches"] <= len(switches) <= truth["switches"] + 3, (truth, len(switches))
equal(switches[-1]["fields"]["prev_state"], "dead")
for cpu in (0, 1):
    lane = [r for r in of("sched.switch") if r["cpu"] == cpu]
    equal([r["fields"]["next"] for r in lane[:-1]], [r["tid"] for r in lane[1:]], "who ran next")

wakers = [(r["fields"]["by"], r["tid"]) for r in of("sched.waking") if r["fields"]["target"] == sleeper]
assert sum(by != "task" for by, _ in wakers) >= 10, wakers
assert ("task", parent) in wakers, wakers
