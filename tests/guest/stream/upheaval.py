# SPDX-License-Identifier: MIT
"""Checks the times that upheaval.sh recorded against the clock as the program itself read it."""
import os
from datetime import datetime

from etaptest import OUT, equal, rows, run

records = rows("etapdump", "--json", OUT / "upheaval.etap")
times = [row["time"] for row in records if not row.get("late")]
equal(times, sorted(times), "the order")
assert not [row for row in records if row["event"] == "etap.lost"]

ticks = {}
for row in records:
    if row["event"] == "user.tick":
        ticks.setdefault(row["comm"], []).append(row)
for name, count in ("before", 2), ("added", 2), ("returned", 2), ("other", 2), ("stepped", 60):
    equal(len(ticks[name]), count, f"the ticks of {name}")


def slack(row):
    """Emulation makes the clock pairs uncertain, and the kernel's own clock steps as it leaves the counter."""
    near_the_step = ticks["returned"][-1]["time"] < row["time"] < ticks["other"][0]["time"]
    return 5000000 if near_the_step else 200000


for row in records:
    if row["event"] == "user.nap" and row["fields"]["phase"] == "end":
        assert 10000000 - slack(row) < row["fields"]["duration"] < 60e9, row
for own in ticks.values():
    for tick, following in zip(own, own[1:]):
        assert tick["fields"]["before"] - slack(tick) < tick["time"] < following["fields"]["before"], tick
equal({row["cpu"] for row in ticks["added"] + ticks["returned"]}, {1})

lines = run("etapdump", "--wall", "-e", "user.tick", OUT / "upheaval.etap", env=os.environ | {"TZ": "UTC"})
wall = {line.split()[5]: datetime.fromisoformat(line[:19] + "+00:00").timestamp()
        for line in lines.stdout.splitlines()}
start = int((OUT / "wall").read_text())
assert 0 <= wall["before"] - start < 300
assert 0 <= wall["stepped"] + 86400 - start < 300
