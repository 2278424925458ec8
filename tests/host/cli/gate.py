# SPDX-License-Identifier: MIT
"""etap stat --baseline and --fail, and etap why --baseline, on runs whose spans have chosen lengths."""
import os
import random
import struct
from pathlib import Path

from etaptest import equal, rows, run
from synthetic import UNSIGNED, Recording

US = 1000
REQUEST, LOOKUP = 1025, 1026


def record(name, work, sleep=0, count=100, lost=False):
    """Each request computes for `work` and then sleeps. Every fourth has a miss."""
    made = Recording()
    made.thread(10, "app")
    made.event(REQUEST, "user.request", [("phase", 2, UNSIGNED), ("depth", 2, UNSIGNED), ("span", 4, UNSIGNED)], kind=1)
    made.event(LOOKUP, "user.lookup", [("result", 1, UNSIGNED, 4, b"hit,miss")])
    made.switch(0, 0, 10, state=0)
    for number in range(1, count + 1):
        start = number * 2 * (work + sleep)
        made.add(start, 10, REQUEST, struct.pack("<HHI", 0, 0, number))
        made.add(start + 1, 10, LOOKUP, bytes([number % 4 == 0]))
        if sleep:
            made.switch(start + work, 10, 0, state=0)
            made.switch(start + work + sleep, 0, 10, state=0)
        made.add(start + work + sleep, 10, REQUEST, struct.pack("<HHI", 1, 0, number))
    if lost:
        made.lost(start + 2 * work, start + 3 * work, 7)
    return made.save(name)


def gate(rule, new, status, old="old.etap"):
    return run("etap", "stat", "--baseline", old, "--fail", rule, new, status=status).stderr


record("old.etap", 1000 * US)
record("slow.etap", 1000 * US, sleep=300 * US)
record("fewer.etap", 1000 * US, count=80)
record("lossy.etap", 1000 * US, lost=True)
Path("cut.etap").write_bytes(Path("old.etap").read_bytes()[:-20])

(change,) = rows("etap", "stat", "--json", "-e", "user.request", "--baseline", "old.etap", "slow.etap")
equal((change["old"]["p99"], change["new"]["p99"], change["change_percent"]["p99"], change["change_percent"]["count"]),
      (1000 * US, 1300 * US, 30, 0), "the change")
equal({row["object"]: row["count"] for row in rows("etap", "stat", "--json", "-e", "user.lookup", "--by", "result",
                                                   "old.etap")}, {"result=hit": 75, "result=miss": 25}, "the split")

gate("user.request:p99>+20%", "old.etap", 0)
for rule in ("user.request:p99>+20%", " User.Request : P99 > +20 % ", "user.request:median>=+300us",
             "user.request:max>1.2ms", "user.*:count>99"):
    assert "FAIL" in gate(rule, "slow.etap", 1), rule
gate("user.request:count<-10%", "fewer.etap", 1)
assert "did you mean 'user.request'" in gate("user.reqest:p99>+20%", "old.etap", 1)
assert "7 records lost" in gate("user.request:p99>+20%", "lossy.etap", 1)
assert "the new run is not whole" in gate("user.request:p99>+20%", "cut.etap", 1)
assert "the baseline is not whole" in gate("user.request:p99>+20%", "old.etap", 1, old="cut.etap")
# A count of none passes only where one would have been seen.
run("etap", "stat", "--fail", "task.exit:count>0", "old.etap")
for options in ("-e", "user"), ("-e", "-task"), ("--comm", "nobody"), ("--from", "+1h"):
    run("etap", "stat", *options, "--fail", "task.exit:count>0", "old.etap", status=1)
run("etap", "stat", "--by", "result", "--fail", "user.lookup[result=mis]:count>0", "old.etap", status=1)
gate("user.lookup:p99>+20%", "old.etap", 1)
gate("user.request:p99>5", "old.etap", 1)
for rule in "user.request", "user.request:p99", "user.request:p98>+1%", "user.request:p99>20%", ":p99>+1%", "a:max>+x":
    assert "--fail cannot take" in gate(rule, "old.etap", 2), rule
assert "needs --baseline" in run("etap", "stat", "--fail", "user.request:p99>+1%", "old.etap", status=2).stderr

chance = random.Random(os.environ.get("ETAP_TEST_SEED", 1))
for _ in range(20):
    work, percent, sign = chance.randrange(500, 1500), chance.randrange(-40, 40), chance.choice(("<", ">", "<=", ">="))
    holds = {"<": work < 1000 + 10 * percent, ">": work > 1000 + 10 * percent}[sign[0]]
    holds |= "=" in sign and work == 1000 + 10 * percent
    gate(f"user.request:mean{sign}{percent:+}%", record("new.etap", work * US, count=3), int(holds))

(kind,) = rows("etap", "why", "--json", "--span", "request", "--baseline", "old.etap", "slow.etap")
equal((kind["cause"], kind["new"]["causes"]["runqueue"] - kind["old"]["causes"]["runqueue"]), ("runqueue", 300 * US),
      "the cause that grew")
equal((kind["steps"][0]["old_ns"], kind["steps"][0]["new_ns"]), (0, 300 * US), "the step that grew")
equal(rows("etap", "why", "--json", "--span", "request", "--baseline", "old.etap", "fewer.etap")[0]["cause"], None,
      "the cause where nothing grew")
