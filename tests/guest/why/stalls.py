# SPDX-License-Identifier: MIT
import re

from _check import blames, live, why
from etaptest import OUT, equal, run

ANSWERS = {
    "quota": ("s-quota", "quota"),
    "memory": ("s-memory", "memory"),
    "frozen": ("s-frozen", "frozen"),
    "stopped": ("s-stopped", "frozen"),
    "frozen1": ("s-frozen1", "frozen"),
    "traced": ("s-traced", "frozen"),
    "handover": ("x-handover", "timer"),
    "flock": ("x-flock", "lock"),
    "fcntl": ("x-fcntl", "lock"),
    "select": ("s-select", "timer"),
    "stall": ("s-stall", "steal"),
    "steal": ("s-steal", "steal"),
}
requests = {request["client"]["comm"]: request for request in why("stalls")}
culprits = {case: requests[f"c-{case}"]["culprit"] for case in ANSWERS}
seen = live("stalls")
for case, (who, cause) in ANSWERS.items():
    blames(requests[f"c-{case}"], who, cause)
    blames(seen[f"c-{case}"][-1], who, cause)
    equal(culprits[case]["guess"], cause == "steal", f"whether {case} is a guess")

# The limits are those of the parent of the servers' cgroup.
equal([culprits[case]["cgroup"] for case in ("quota", "memory", "frozen")], ["/limited", "/limited", "/limited/inner"])
equal(culprits["quota"]["detail"], "the CPU quota (5 ms in every 100) of cgroup /limited")
equal(culprits["memory"]["detail"], "memory.high of cgroup /limited")
equal(culprits["stopped"]["detail"], "a signal")
equal(culprits["traced"]["detail"], "a debugger or tracer")
equal(culprits["handover"]["through"], "lock")
assert culprits["quota"]["next"].startswith("/sys/fs/cgroup/limited/cpu.max,"), culprits["quota"]
text = run("etap", "why", "--client", "c-quota", OUT / "stalls.etap").stdout
assert text.splitlines()[2].startswith("Look at /sys/fs/cgroup/limited/cpu.max,"), text

dump = run("etapdump", "-e", "stall.file_unlock", OUT / "stalls.etap").stdout
assert re.search(rf"x-handover +stall.file_unlock +waiter={requests['c-handover']['server']['tid']} ", dump), dump
