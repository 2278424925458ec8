# SPDX-License-Identifier: MIT
"""The values are those in exits.cc and goroutines.go."""
from etaptest import OUT, equal, rows

records = [r for r in rows("etapdump", "--json", OUT / "returns.etap") if r["comm"] in ("exits", "goroutines")]


def check(function, calls, results):
    returns = [r["fields"] for r in records if r["event"] == "uretprobe." + function]
    equal(sum(r["event"] == "uprobe." + function for r in records), calls, "calls of " + function)
    equal([fields.get("ret") for fields in returns], results, "results of " + function)
    assert all(fields["ns"] > 0 for fields in returns), (function, returns)
    return returns


check("throws_if_odd", 4, [2, 6])
check("catches", 2, [2, -3])
check("qsort", 2, [None])
check("jumps_if_odd", 2, [8])
check("changes_threads", 1, [42])
check("nests", 200, list(range(200)))
assert check("parses", 2, [77, None])[1]["tail_call"]
check("switches", 5, [52, 126, 35, 8, 35])
check("counts_down", 1, [5])
check("locks_first", 1, [257])
check("reads_table", 1, [0xc3c3c3c3 - 2**32])
check("main.handle", 20, list(range(0, 40, 2)))
equal([r["fields"]["id"] for r in records if r["event"] == "uprobe.main.handle"], list(range(20)))
