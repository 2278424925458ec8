# SPDX-License-Identifier: MIT
"""A pipe, a unix socket, TCP and a queue each got a message of 4 bytes and one of 20."""
from _messages import records
from etaptest import OUT, equal


def payloads(name):
    return [r.payload for r in records(OUT / name) if r.comm == "secrets" and r.event == "send" and not r.signal]


equal(payloads("plain.etap"), [""] * 8)
equal(payloads("payload.etap"), [b"0123".hex(), b"01234567".hex()] * 4)
equal({r.payload for r in records(OUT / "early.etap") if r.comm == "chatter" and r.event == "send"}, {b"abc\n".hex()})
