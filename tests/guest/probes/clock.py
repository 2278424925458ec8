# SPDX-License-Identifier: MIT
from etaptest import equal, rows

for name in ("counter", "leaving", "returning"):
    truth = [[int(word) for word in line.split()] for line in open(name + ".truth")]
    records = rows("etapdump", "--json", name + ".etap")
    equal([r["fields"].get("n") for r in records], list(range(3000)), "the order")
    equal([r["cpu"] for r in records], [cpu for _, _, cpu in truth], "the CPUs")
    errors = [max(before - r["time"], r["time"] - after, 0) for r, (before, after, _) in zip(records, truth)]
    print(name, "worst", max(errors), "ns at", errors.index(max(errors)))
    assert max(errors) <= 5000
