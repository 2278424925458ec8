# SPDX-License-Identifier: MIT
"""Compares the records of each connection with what ipc-lives did and measured."""
from _messages import records
from etaptest import OUT, equal

facts = {name: int(value) for name, value in map(str.split, (OUT / "facts").read_text().splitlines())}
everything = list(records(OUT / "lives.etap"))


def changes(port, end):
    """Some are recorded in whichever thread was interrupted."""
    return [r for r in everything if r.event == "socket" and (r.port if end else r.peer_port) == port]


def messages(case):
    return [r for r in everything if r.comm == case and r.event in ("send", "recv")]


client, server = changes(7201, 0), changes(7201, 1)
equal([r.change for r in client], ["connect", "established", "shutdown", "peer_finished", "close"])
equal([r.change for r in server], ["established", "accept", "peer_finished", "close"])
equal((client[0].channel, client[0].client_first), (0, facts["client_first"]))
equal({(r.channel, r.client_first, r.server_first) for r in client[1:] + server},
      {(messages("whole")[0].channel, facts["client_first"], facts["server_first"])})
equal([(r.event, r.end, r.offset, r.bytes, "reply" in r.flags) for r in messages("whole")],
      [row for i in range(3) for row in (("send", 0, 10 * i, 10, False), ("recv", 1, 10 * i, 10, False),
                                         ("send", 1, 20 * i, 20, True), ("recv", 0, 20 * i, 20, True))])
for send, receive in zip(messages("whole")[::2], messages("whole")[1::2]):
    assert receive.id == send.id and send.time <= receive.arrived <= receive.time, (send, receive)

send, receive = messages("delayed")
assert receive.id == send.id and facts["written"] < receive.arrived < facts["readable"], (facts, receive)
equal([r.change for r in changes(7202, 1)], ["established", "accept", "reset", "close"])

equal([r.change for r in changes(7203, 0)], ["connect", "failed"])
equal(len({r.client_first for r in changes(7203, 0)}), 1)

# What rides on a SYN has no send and no time, and leaves the later bytes as they are.
early, send, receive = messages("fast_open")
equal((early.event, early.id, early.arrived, early.offset, early.bytes), ("recv", 0, 0, 0, 10))
equal((receive.id, receive.offset, send.offset), (send.id, 10, 10))

sends = [r for r in messages("waits") if r.event == "send" and not r.signal]
receives = [r for r in messages("waits") if r.event == "recv" and not r.signal]
equal([(r.id, r.bytes, "same_read" in r.flags) for r in receives], [(s.id, s.bytes, s.bytes == 12) for s in sends])
equal(len(sends), 5)

(hello,) = [r for r in messages("cat") if r.event == "recv" and r.bytes == 6]
assert hello.id and hello.voucher, hello
