# SPDX-License-Identifier: MIT
from pathlib import Path

from _check import blames, why
from etaptest import OUT, equal, json_lines

[live] = json_lines((OUT / "live.json").read_text())
blames(live, "s-timer", "timer")
[saved] = why(f"windows/{Path(live['saved']).stem}", "--client", "c-timer")
blames(saved, "s-timer", "timer")
assert abs(saved["latency_ns"] - live["latency_ns"]) < 1e6, (saved, live)
equal(len(list((OUT / "windows").iterdir())), 1, "the number of windows")
