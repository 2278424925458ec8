# SPDX-License-Identifier: MIT
"""Read + lost = called."""
from etaptest import OUT, equal, rows

records = rows("etapdump", "--json", OUT / "loss.etap")
ticks = [r for r in records if r["event"] == "uprobe.tick"]
lost = sum(r["fields"]["count"] for r in records if r["event"] == "etap.lost")
assert lost > 0
equal(len(ticks) + lost, int((OUT / "calls").read_text()))
equal([r["fields"]["n"] for r in ticks], list(range(len(ticks))))
equal({r["comm"] for r in ticks}, {"probed"})
