# SPDX-License-Identifier: MIT
"""The arguments are those in probed.c."""
from etaptest import OUT, equal, rows

records = rows("etapdump", "--json", OUT / "calls.etap")


def fields(event, *names):
    return [tuple(r["fields"][name] for name in names) for r in records if r["event"] == event]


for twin in "", "#2":
    calls = fields("uprobe.order" + twin, "sku", "change", "shelf", "urgent")
    equal(calls[:2], [("ABC-1", -7, 200, True), ("never touched", 1, 2, False)])
    assert calls[2][0].startswith("x" * 8191) and "x" * 8192 not in calls[2][0]
    equal(calls[3:], [("", 3, 4, False)])
    returns = fields("uretprobe.order" + twin, "ret", "ns")
    equal([ret for ret, _ in returns], [-14, 2, 4, 6])
    assert returns[0][1] >= 20e6, returns
    depths = fields("uretprobe.depth" + twin, "ret", "ns")
    equal([ret for ret, _ in depths], [0, 1, 2])
    assert 0 < depths[0][1] < depths[1][1] < depths[2][1], depths

equal(fields("uprobe.many", *"abcdefgh"), [tuple(range(1, 9))])
equal(fields("uretprobe.motto", "ret"), [('cheap "and" true\n',)])
equal(fields("usdt.shop:order__placed", "arg0_guess", "arg1", "arg2")[:2], [("ABC-1", -7, 200), ("never touched", 1, 2)])
equal(fields("usdt.shop:order__placed#2", "sku", "shelf")[0], ("ABC-1", 200))

own = [r["event"] for r in records if r["comm"] == "probed"]
equal((own[0], own[1], own[-1]), ("task.exec", "uprobe.order", "task.exit"))
