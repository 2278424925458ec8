# SPDX-License-Identifier: MIT
from etaptest import equal, rows

calls = int(open("calls").read())
(info,) = rows("etap", "info", "--json", "nested.etap")
equal((info["lost"], info["malformed"]), (0, 0))
records = rows("etapdump", "--json", "nested.etap")
for cpu in (0, 1):
    made = [int(str(row["fields"]["arg1"]), 0) for row in records
            if row["cpu"] == cpu and row["event"] == "syscall.getpriority"]
    equal(made, list(range(1, calls + 1)), "the calls")

# A timer's callback ends after it began, whichever of its CPU's buffers the two records went to.
running, ends = {}, 0
for row in records:
    if row["event"] == "timer.timeout":
        running.setdefault(row["cpu"], []).append(row["fields"]["function"])
    elif row["event"] == "timer.done":
        equal(running[row["cpu"]].pop(), row["fields"]["function"])
        ends += 1
assert ends > 100, ends
