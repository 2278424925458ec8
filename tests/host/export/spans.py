# SPDX-License-Identifier: MIT
"""A known request becomes one OpenTelemetry span, and the names in it stay text."""
import struct

from _scene import scene
from etaptest import equal
from otlp import check_schema, export
from synthetic import ACCEPTED, CONNECTED, HOSTILE, REPLY, SHOWN, UNIX, Recording

text, [span] = export(scene())
equal(span["resource"]["service.name"], HOSTILE.decode(errors="replace"))
assert SHOWN in span["attributes"]["etap.verdict"], span
equal(int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"]), 3100 - 1000)
assert all(letter >= " " for letter in text.replace("\n", "")), "a control byte went out as it was"
check_schema(text)
equal(span["flags"], 0x101, "flags: sampled, and known to have no remote parent")

made = Recording()
made.thread(10, "client")
made.thread(20, "server")
made.channel(1, UNIX, (10, CONNECTED, 0, (0,) * 4), (20, ACCEPTED, 0, (0,) * 4))
made.name(3, 7, struct.pack("<88s16s8sBB6x", b"job", b"t" * 16, b"p" * 8, 0x02, 1))
made.adopt(100, 10, 7)
made.send(1000, 10, 1, channel=1, voucher=7)
made.recv(1100, 20, 1, channel=1, voucher=7)
made.send(1200, 20, 2, channel=1, end=1, flags=REPLY)
made.recv(1300, 10, 2, channel=1, end=0, flags=REPLY)
made.adopt(1400, 10, 0)
text, spans = export(made.save("joined.etap"))
equal([span["flags"] for span in spans], [0x302] * 2, "flags: the traceparent's, and a remote parent")
check_schema(text)
