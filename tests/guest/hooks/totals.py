# SPDX-License-Identifier: MIT
"""Adds the records up here, and compares that with the kernel's totals and with etap stat on the file."""
import math
import statistics

from _shared import ETAP, facts, records, select
from etaptest import equal, json_lines, rows


def load(name):
    return json_lines(open(name).read())


found, totals = records("trace.etap"), load("totals.json")
from_file = rows(ETAP, "stat", "--objects", "--json", "--width", "5ms", "trace.etap")


def from_site(event, site):
    return [row for row in select(found, event) if row["site"].startswith(site)]


for event, word, values, least in [
        ("lock.waited", "convoy_waiter+", [row["ns"] for row in from_site("lock.waited", "convoy_waiter+")], 3),
        ("lock.held", "convoy_holder+", [row["ns"] for row in from_site("lock.held", "convoy_holder+")], 3),
        ("lock.spun", " at spin+", [row["ns"] for row in from_site("lock.spun", "spin+")], 0),
        ("mem.malloc", "use_memory+", [row["bytes"] for row in from_site("mem.malloc", "use_memory+")], 8),
        ("syscall.flock", "", [row["ns"] for row in select(found, "syscall.flock")], 10)]:
    assert len(values) >= least, (event, values)
    values.sort()
    for table, precision in (totals, 0.125), (from_file, 0.02):
        ours = [row for row in table if row["event"] == event and word in (row["object"] or "")]
        equal((sum(row["count"] for row in ours), sum(row["sum"] for row in ours)), (len(values), sum(values)), event)
        if len(ours) != 1:
            continue
        (row,) = ours
        equal((row["min"], row["max"], row["width"]), (values[0], values[-1], 5000000), event)
        equal(row["buckets"], [sum(min(value // 5000000, 9) == at for value in values) for at in range(10)], event)
        assert math.isclose(row["stddev"], statistics.pstdev(values), rel_tol=1e-6), row
        for percent in 50, 90, 99:
            assert math.isclose(row[f"p{percent}"], values[math.ceil(len(values) * percent / 100) - 1],
                                rel_tol=precision), row
futexes = [row for row in totals if row["event"] == "futex.waited"]
equal(sum(row["sum"] for row in futexes), sum(row["ns"] for row in select(found, "futex.waited")), "futex.waited")
for row in from_site("mem.malloc", "use_memory+"):
    assert row["stack"][0] == row["site"] and any("vfs_write" in frame for frame in row["stack"]), row
equal([row["count"] for row in load("beside.json")], [5], "the calls counted beside a lasting wish")

hits, flood, kept = 2 * facts("counts")["flood"], load("flood.json"), load("flood-records.json")
equal([(row["count"], row["sum"]) for row in flood if row["object"] == "hookload_pool"], [(hits, hits * 328)])
equal([row["count"] for row in flood if " at flood+" in row["object"]], [hits], "the hot mutex's holds")
lost = sum(row["count"] for row in select(kept, "etap.lost"))
read = len(select(kept, "lock.held")) + len(select(kept, "mem.pool_alloc"))
# A hit on another CPU may be totalled and not recorded at the moment that its event is turned off.
assert lost > hits and abs(read + lost - sum(row["count"] for row in flood)) <= 4, (read, lost)

grown = [row["object"] for row in load("grown.json")]
equal((sum(" at many_mutexes+" in name for name in grown), grown.count("(others)")), (12000, 0), "rows of their own")

full = load("full.json")
(others,) = [row["count"] for row in full if row["object"] == "(others)"]
assert len(full) <= 64 and others + sum(" at many_mutexes+" in row["object"] for row in full) >= 500, full
