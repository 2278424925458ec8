# SPDX-License-Identifier: MIT
"""What each case of ipc-cases must have recorded."""
import json

from _messages import names_in, records
from etaptest import OUT, equal

everything = list(records(OUT / "rules.etap"))
names = names_in(OUT / "names")


def of(case, *events):
    return [r for r in everything if r.comm == case and r.event in events]


def data(case, event):
    return [r for r in of(case, event) if not r.signal]


def carried(case):
    """By size: the voucher and marks of each send of the server."""
    return {r.bytes: (r.voucher, r.flags & {"guess", "reply"}) for r in data(case, "send") if r.bytes >= 10}


# Bytes from before the capture have no sender, new ones do, and both ends are named.
sends, receives = data("old", "send"), data("old", "recv")
equal([(r.id, r.bytes) for r in receives], [pair for s in sends for pair in ((0, 10), (s.id, 20))])
equal(len(sends), 3)
equal(names["voucher", sends[0].voucher][0], "from long ago")
equal([(r.voucher, r.flags) for r in of("old", "adopt")], [(sends[0].voucher, {"earlier"})])
pid = sends[0].pid
pipe, unix, tcp = (names["channel", s.channel] for s in sends)
equal(pipe, ["1", "", f"{pid} 0 :: 0", f"{pid} 0 :: 0"])
equal((unix[:2], unix[2 + sends[1].end], unix[3 - sends[1].end]), (["3", "old.sock"], f"{pid} 1 :: 0", f"{pid} 2 :: 0"))
equal((tcp[0], tcp[3 - sends[2].end]), ("6", f"{pid} 2 ::ffff:127.0.0.1 7001"))
assert tcp[2 + sends[2].end].startswith(f"{pid} 1 ::ffff:127.0.0.1 ")
equal([s.flags & {"oneway"} for s in sends], [{"oneway"}, set(), set()])

# One read takes three writes; three reads take one write.
sends, receives = data("pieces", "send"), data("pieces", "recv")
equal([s.bytes for s in sends], [1, 2, 3, 30] * 3)
equal(len({s.id for s in sends}), 12)
equal([(r.id, r.bytes) for r in receives],
      [(s.id, min(s.bytes, 10)) for s in sends for _ in range(3 if s.bytes == 30 else 1)])
equal([r.flags & {"part", "same_read"} for r in receives],
      [set(), {"same_read"}, {"same_read"}, set(), {"part"}, {"part"}] * 3)

sends = data("failures", "send")
equal([s.bytes for s in sends], [4096, 7, 8])
equal([r.id for r in of("failures", "unsent")], [sends[2].id])
equal(names["channel", sends[1].channel][:2], ["8", "/full"])

equal(carried("replies"), {
    10: (0xb, {"guess"}),  # two requests came in
    11: (0xa, {"reply"}),  # by its connection, not by the latest read
    12: (0xb, {"reply"}),
    13: (0xb, {"reply", "guess"}),  # a later piece
    14: (0, set()),  # background work, after the reply and a sleep
    15: (0xc, set()),  # one request came in
    16: (0xc, {"reply", "guess"}),  # two were outstanding
    17: (0xd, {"reply", "guess"}),
})
server = data("replies", "recv")[0].tid
equal([r.voucher for r in of("replies", "adopt") if r.tid == server][:5], [0xa, 0xb, 0, 0xc, 0xd])
equal(carried("overlaps"), {10: (0xa, set()), 11: (0xb, {"guess"}), 12: (0xa, {"reply"}), 13: (0xb, {"reply"}),
                            14: (0xc, set()), 15: (0xd, set()), 16: (0xe, set())})
equal(carried("connects"), {10: (0xa, set()), 11: (0xa, set())})
equal(carried("relays"), {10: (0xa, set()), 11: (0xb, set())})
equal(carried("refuses"), {10: (0, {"reply"})})
equal([(r.voucher, r.flags) for r in data("refuses", "recv")], [(0xa, {"refused"})])

# A label is its setter's, passes to a child and a server, and ends with the reply.
server = data("labels", "recv")[0].tid
equal([(r.label, r.uid, r.flags) for r in of("labels", "label") if r.tid != server],
      [(7, 1234, set()), (7, 1234, {"earlier"})])
equal([(r.label, r.uid) if r.event == "label" else r.bytes for r in of("labels", "label", "send")
       if r.tid == server and not getattr(r, "signal", 0)], [(7, 1234), 10, (0, 0), 11])
equal(of("labels", "label")[2].flags, {"borrowed"})

# The second SIGUSR2 merges with the first.
receives = of("signals", "recv")
sends = {r.id: r for r in everything if r.event == "send"}
equal([(r.signal, sends[r.id].signal, r.voucher, "kernel" in r.flags) for r in receives],
      [(10, 10, 0xa, False), (12, 12, 0xa, False), (14, 14, 0, True)])
equal([r.signal for r in of("signals", "send")].count(12), 1)
equal([r for r in of("signals", "send") if r.signal == 11], [])

sends = data("bystander", "send")
equal([(s.bytes, s.voucher) for s in sends], [(9, 0xa)] * 20)
equal([r.id for r in data("bystander", "recv")], [s.id for s in sends])

(send,), (receive,) = data("datagrams", "send"), data("datagrams", "recv")
equal((send.bytes, receive.bytes, receive.id, receive.flags), (10, 4, send.id, {"oneway"}))

receives = data("important", "recv")
equal([r.flags - {"same_read"} for r in receives], [{"importance", "background"}] * 2)
equal([r.id for r in of("important", "impdelv")], [r.id for r in receives])
equal([r.count for r in of("important", "importance")], [1, 2, 1, 0])
equal([(r.old_prio, r.prio) for r in of("important", "boost") if r.cause == "set"], [(120, 130), (130, 94)])
equal([r.on for r in of("important", "background")], [True, False])

# high lends its priority to low, which gives it back when it unlocks.
low, high = (of(name, "boost")[0].tid for name in ("inversion", "high"))
lent = [(r.tid, r.old_prio, r.prio) for r in everything
        if r.event == "boost" and r.cause == "inherited" and r.target == low and 69 in (r.prio, r.old_prio)]
equal(lent[:2], [(high, 89, 69), (low, 69, 89)])
equal([r.donor for r in of("high", "boost") if r.cause == "inherited" and r.target == low][0], high)

(hello,) = [r for r in data("cat", "recv") if r.bytes == 6]
equal(names["voucher", hello.voucher][0], "whole command")
assert ["traced", "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"] in names.values()

info = json.loads((OUT / "info").read_text())
equal((info["ipc_tested"], info["ipc_unavailable"]), ("pipes,unix,tcp,udp,signals", ""))
equal((info["ipc_untracked"], info["ipc_forgotten"], info["ipc_channels"]), (0, 0, 0))
