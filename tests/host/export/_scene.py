# SPDX-License-Identifier: MIT
"""One recording with all that an export finds hard: bad names, a gap, late records, a reused pid."""
import struct

from etaptest import rows
from synthetic import (ACCEPTED, BYTES, CONNECTED, FLOAT, HOSTILE, PART, REPLY, SIGNED, STRING, UNIX, UNSIGNED,
                       Recording)

SPAN = [("phase", 2, UNSIGNED), ("depth", 2, UNSIGNED), ("span", 4, UNSIGNED)]
OUTER, INNER, COUNTER, ODD, PLAIN = range(1025, 1030)
SHOP_DB, WEB = 2, 3  # the cgroups of the server and the client


def scene():
    made = Recording()
    for cgroup, parent, name in (1, 0, b""), (SHOP_DB, 1, b"lxc.payload.shop-db"), (WEB, 1, b"web.service"):
        made.name(16, cgroup, struct.pack("<Q120s", parent, name))
    for tid, comm, cgroup in (10, "client", WEB), (20, HOSTILE, SHOP_DB):
        made.thread(tid, comm)
        made.lines[-1] += struct.pack("<Q", cgroup).hex()
    made.thread(21, "helper", pid=20)
    made.thread(30, "outsider", flags=2)
    made.thread(40, "first", parent=10, since=8000)
    made.thread(40, "second", parent=10, since=8500, serial=41)
    made.channel(1, UNIX, (10, CONNECTED, 0, (0,) * 4), (20, ACCEPTED, 0, (0,) * 4))
    made.event(OUTER, "user.outer", SPAN, kind=1)
    made.event(INNER, "user.inner", SPAN, kind=1)
    made.event(COUNTER, "user.depth", [("value", 8, SIGNED)], kind=2)
    made.event(ODD, b"user." + HOSTILE, [
        ("struct", 8, SIGNED), ("a b", 8, FLOAT), ("a-b", 4, STRING), (HOSTILE, 4, BYTES),
        ("9", 1, UNSIGNED, 4, b"zero," + HOSTILE)])
    made.event(PLAIN, "user.plain", [])

    def span(time, event, phase, depth, number):
        made.add(time, 10, event, struct.pack("<HHI", phase, depth, number))

    made.switch(0, 0, 10, state=0)
    span(100, OUTER, 0, 0, 1)
    span(200, INNER, 0, 1, 2)  # its end is lost
    span(300, INNER, 0, 1, 3)
    span(400, INNER, 1, 1, 3)
    made.add(500, 10, COUNTER, struct.pack("<q", -7))
    made.send(1000, 10, 1, 10, channel=1)
    made.waking(1100, 10, 20)
    made.switch(1200, 10, 20)
    made.recv(1300, 20, 1, 4, channel=1)
    made.recv(1400, 20, 1, 6, channel=1, flags=PART)
    made.add(1500, 20, ODD, struct.pack("<qdHHHHB", -5, 0.5, 25, 15, 25, 2, 1) + HOSTILE)
    made.switch(2000, 20, 30, state=3)
    made.waking(2500, 30, 20)
    made.switch(3000, 30, 20)
    made.send(3100, 20, 2, channel=1, end=1, flags=REPLY)
    made.waking(3150, 20, 10)
    made.switch(3200, 20, 10)
    made.recv(3300, 10, 2, channel=1, end=0, flags=REPLY)
    span(4000, OUTER, 1, 0, 1)
    made.lost(5000, 6000, 77)
    made.lost(5500, 5600, 3, cpu=2)
    made.switch(7000, 21, 10)
    for time in 4500, 4200, 4300:  # late, and out of order among themselves
        made.add(time, 21, PLAIN)
    for time in 8000, 8500:
        made.add(time, 10, 16, struct.pack("<IB3x", 40, 0))
        made.switch(time + 100, 10, 40, state=0)
        made.add(time + 200, 40, PLAIN)
        made.switch(time + 300, 40, 10, state=6)
    made.switch(9000, 10, 0)
    return made.save("scene.etap")


def latency():
    """Of the scene's one request, as etap why has it."""
    return rows("etap", "why", "--json", "scene.etap")[0]["latency_ns"]
