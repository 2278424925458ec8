# SPDX-License-Identifier: MIT
from etaptest import equal, rows

calls = int(open("calls").read())
for name in ("first", "last"):
    records = rows("etapdump", "--json", f"{name}.etap")
    for cpu in (0, 1):
        own = [row for row in records if row["cpu"] == cpu]
        kept = [int(str(row["fields"]["arg1"]), 0) for row in own if row["event"] == "syscall.getpriority"]
        lost = sum(row["fields"]["count"] for row in own if row["event"] == "etap.lost")
        assert kept and lost, (name, cpu, len(kept), lost)
        equal(len(kept) + lost, calls, f"read + lost of {name}")
        start = 1 if name == "first" else lost + 1
        equal(kept, list(range(start, start + len(kept))), f"the calls that {name} kept")
