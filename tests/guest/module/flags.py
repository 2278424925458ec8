# SPDX-License-Identifier: MIT
from collections import Counter

from etaptest import equal, json_lines

records = json_lines(open("dump").read())
equal([r["fields"]["name"] for r in records if r["event"] == "task.rename"], ["flagged", "heir", "leaving"])
switches = [r for r in records if r["event"] == "sched.switch"]
for r in switches:
    assert {r["comm"], r["fields"]["next_comm"]} & {"before", "flagged", "heir", "leaving"}, r
sleeps = Counter(r["comm"] for r in switches if r["fields"]["prev_state"] == "sleeping")
assert sleeps["flagged"] >= 5 and sleeps["heir"] >= 5 and sleeps["before"] < 5, sleeps
equal(sleeps["after"] + sleeps["stranger"], 0, "sleeps of threads without the flag")
