# SPDX-License-Identifier: MIT
"""The stops name the parent's limit, add up to cpu.stat's, and lie in order among the module's switches."""
import re

from etaptest import OUT, equal, rows

stat = {key: int(value) for key, value in map(str.split, (OUT / "cpu.stat").read_text().splitlines())}
cgroup, pid = (int((OUT / name).read_text()) for name in ("id", "pid"))
threads_park = tuple(map(int, re.findall(r"\d+", (OUT / "release").read_text())[:2])) >= (6, 18)
records = rows("etap", "dump", "--json", OUT / "quota.etap")
equal([record["time"] for record in records], sorted(record["time"] for record in records), "the order")

stopped = parked = None
stops = parks = stopped_ns = 0
for record in records:
    event, fields = record["event"], record["fields"]
    assert event != "etap.lost", record
    if event in ("quota.stop", "quota.resume"):
        equal(fields, {"cgroup": cgroup, "cpu": 1, "quota_ns": 10_000_000, "period_ns": 50_000_000})
    if event == "quota.stop":
        equal(stopped, None, "the stop before")
        stopped, stops = record["time"], stops + 1
        # Where threads park themselves, the kernel counts from the first that does.
        parked = None if threads_park else stopped
    elif event == "quota.park":
        equal(record["pid"], pid, "the parked process")
        assert stopped, record
        parked, parks = record["time"], parks + 1
    elif event == "quota.resume":
        assert stopped, record
        stopped_ns += record["time"] - (parked or record["time"])
        stopped = parked = None
    elif event == "sched.switch" and parked:
        assert fields["next"] != pid, f"it ran while it was stopped: {record}"

# The kernel counts periods, and a thread that overran its quota sits out several at one stop.
assert 2 <= stops <= stat["nr_throttled"] + 1, (stops, stat)
equal(parks > 0, threads_park, "whether threads park")
assert abs(stopped_ns / 1000 - stat["throttled_usec"]) < stat["throttled_usec"] / 10, (stopped_ns, stat)
