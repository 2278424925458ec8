# SPDX-License-Identifier: MIT
from etaptest import equal, rows

for name in ("counter", "leaving", "returning"):
    truth = [[int(word) for word in line.split()] for line in open(name + ".truth")]
    records = rows("etapdump", "--json", name + ".etap")
    equal([r["fields"].get("n") for r in records], list(range(3000)), "the order")
    equal([r["cpu"] for r in records], [cpu for _, _, cpu in truth], "the CPUs")
    errors = [max(before - r["time"], r["time"] - after, 0) for r, (before, after, _) in zip(records, truth)]
    print(name, "worst", max(errors), "ns at", errors.index(max(errors)))
    # The kernel's own clock steps as it leaves the counter, between two of the module's clock pairs.
    for r, error in zip(records, errors):
        near_the_step = name == "leaving" and abs(r["time"] - truth[1500][0]) < 10**9
        assert error <= (20_000_000 if near_the_step else 5000), r
