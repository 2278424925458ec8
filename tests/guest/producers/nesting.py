# SPDX-License-Identifier: MIT
from etaptest import equal, rows

calls = int(open("calls").read())
(info,) = rows("etap", "info", "--json", "nested.etap")
equal((info["lost"], info["malformed"]), (0, 0))
records = rows("etapdump", "--json", "nested.etap")
missing = 0
for cpu in (0, 1):
    made = [int(str(row["fields"]["arg1"]), 0) for row in records
            if row["cpu"] == cpu and row["event"] == "syscall.getpriority"]
    equal(made, sorted(set(made) & set(range(1, calls + 1))), "the calls")
    missing += calls - len(made)

# A timer's callback ends after it began, whichever of its CPU's buffers the two records went to.
running, ends = {0: [], 1: []}, 0
for row in records:
    if row["event"] == "timer.timeout":
        running[row["cpu"]].append(row["fields"]["function"])
    elif row["event"] == "timer.done":
        while running[row["cpu"]].pop() != row["fields"]["function"]:
            missing += 1
        ends += 1
assert ends > 100, ends

# The kernel does not run a program inside itself, and each record that this costs is counted.
assert missing <= info["losses"].get("skipped_programs", 0), (missing, info["losses"])
