# SPDX-License-Identifier: MIT
from _check import why
from etaptest import OUT, equal, rows

[request] = why("lost", "--client", "c-early")
start, end = request["time"], request["time"] + request["latency_ns"]
gaps = rows("etapdump", "--json", "-e", "etap.lost", OUT / "lost.etap")
gaps = [gap for gap in gaps if start <= gap["time"] < end]
equal(request["lost"], sum(gap["fields"]["count"] for gap in gaps), "the records lost")
covered, reached = 0, start
for gap in gaps:
    until = min(gap["fields"]["until"], end)
    covered += max(0, until - max(gap["time"], reached))
    reached = max(reached, until)
lost = [step for step in request["path"] if step["state"] == "lost"]
assert covered and sum(step["ns"] for step in lost) >= covered, (covered, request)
assert all(step["cause"] == "unknown" and not step["steps"] and not step["pid"] for step in lost), lost
