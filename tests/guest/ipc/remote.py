# SPDX-License-Identifier: MIT
"""One exchange by TCP, whose answer is read in two parts before its end, and one by UDP."""
from _messages import names_in, records
from etaptest import OUT, equal

names = names_in(OUT / "names")
mine = [r for r in records(OUT / "remote.etap") if r.comm == "ipc-remote" and r.event in ("send", "recv") and r.channel]
equal([(r.event, bool(r.id), r.bytes, bytes.fromhex(r.payload)) for r in mine],
      [("send", True, 8, b"question"), ("recv", False, 4, b"the "), ("recv", False, 6, b"answer"),
       ("send", True, 4, b"ping"), ("recv", False, 5, b"pong!")])
equal(len({(r.channel, r.end) for r in mine}), 2)
for record in mine:
    ends = names["channel", record.channel][2:]
    assert ends[record.end].startswith(f"{record.pid} 1 ::ffff:10.98.0.1 "), ends
    equal(ends[1 - record.end], "0 6 ::ffff:10.98.0.2 4000")
