# SPDX-License-Identifier: MIT
"""The counts and times are those in locks_planted.c."""
from etaptest import OUT, equal, json_lines

(top,) = json_lines((OUT / "kernel.json").read_text())
assert top["kind"] in ("kernel mutex", "kernel rtmutex") and top["name"].startswith("planted_mutex"), top
equal((top["waits"], top["holds"], top["lost"], top["holders_at_start"]), (2, 3, 0, False))
assert top["waited_ns"] > 1.5e9 and top["longest_hold_ns"] >= 1e9, top
site, holder = top["sites"][0], top["holders"][0]
assert site["comm"] == "waiter" and site["caller"]["function"].startswith("planted_wait+"), site
assert holder["comm"] == "hog" and holder["caller"]["function"].startswith("planted_hold+"), holder
assert 1.5e9 < holder["waited_ns"] < 1.01 * top["waited_ns"], holder
