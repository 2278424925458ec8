# SPDX-License-Identifier: MIT
"""why-plant's server slept for 300 ms in each run."""
from etaptest import OUT, equal, json_lines, rows

for name in "plain", "1000", "-2":
    [request] = [row for row in json_lines((OUT / f"{name}.json").read_text()) if row["client"]["comm"] == "c-timer"]
    equal((request["culprit"]["comm"], request["culprit"]["cause"]), ("s-timer", "timer"), name)
    assert 0.3e9 <= request["latency_ns"] < 5e9, request
for name in "1000", "-2":
    [info] = rows("etap", "info", "--json", OUT / f"{name}.etap")
    assert 0.3e9 <= info["duration"] < 60e9, info
