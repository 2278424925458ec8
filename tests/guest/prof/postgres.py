# SPDX-License-Identifier: MIT
"""The ten hottest functions of each profiler have the same share in the other's report."""
import math
import re
from collections import Counter

from etaptest import OUT, rows, run


def plain(name):
    """The two may choose different aliases of one function."""
    return re.sub(r"^(_+|GI_|libc_)+|@.*", "", name).replace("memcpy", "memmove")


found = rows("etap", "prof", "--db", OUT / "db", "--process", "postgres", "--json")
ours, theirs = Counter(), Counter()
for row in found:
    ours[plain(row["symbol"])] += row["samples"]
report = run("perf", "report", "-f", "-i", OUT / "perf.data", "--kallsyms", OUT / "kallsyms", "--comms", "postgres",
             "--sort", "comm,sym", "-F", "sample,comm,sym", "--stdio", "-q").stdout
for count, name in re.findall(r"^ *(\d+) .*\[[.k]\] (\S+)", report, re.M):
    theirs[plain(name)] += int(count)

totals = sum(ours.values()), sum(theirs.values())
tops = [[name for name, _ in side.most_common() if name and "0x" not in name and name[0] != "["][:10]
        for side in (ours, theirs)]
assert min(totals) > 300, totals
for name in dict.fromkeys(tops[0] + tops[1]):
    shares = ours[name] / totals[0], theirs[name] / totals[1]
    noise = math.sqrt((ours[name] + theirs[name]) / sum(totals) * (1 / totals[0] + 1 / totals[1]))
    print(f"{name:40} {shares[0]:7.2%} perf {shares[1]:7.2%}")
    assert abs(shares[0] - shares[1]) < 5 * noise + 0.3 * max(shares), name

folded = run("etap", "prof", "--db", OUT / "db", "--process", "postgres", "--format", "folded").stdout
rooted = sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines() if line.startswith("postgres;_start;"))
print(f"{len(set(tops[0]) & set(tops[1]))} of the top ten are shared; {rooted} of {totals[0]} stacks reach _start")
assert rooted >= 0.95 * totals[0]
