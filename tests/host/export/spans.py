# SPDX-License-Identifier: MIT
"""A known request becomes one OpenTelemetry span, and the names in it stay text."""
import ipaddress
import struct

from _scene import scene
from etaptest import equal
from otlp import check_schema, export
from synthetic import ACCEPTED, CONNECTED, HOSTILE, REMOTE, REPLY, SHOWN, TCP, UNIX, Recording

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

# A peer's address has no brackets and no port.
for stored, shown in ("2001:db8::9", "2001:db8::9"), ("::ffff:192.0.2.9", "192.0.2.9"):
    made = Recording()
    made.thread(20, "server")
    made.name(4, 1, struct.pack("<B3xIIHH16sIHH16s64x", TCP, 1, 0, REMOTE, 40000, ipaddress.IPv6Address(stored).packed,
                                20, ACCEPTED, 80, ipaddress.IPv6Address("2001:db8::1").packed))
    made.recv(1000, 20, 0, channel=1)
    made.send(2000, 20, 2, channel=1, end=1, flags=REPLY)
    equal([span["attributes"]["network.peer.address"] for span in export(made.save("remote.etap"))[1]], [shown])
