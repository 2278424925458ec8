# SPDX-License-Identifier: MIT
# tags: full
"""After a leap, a span is open only if it was: also if its end had other fields, or another thread."""
import struct

from etaptest import equal, rows
from synthetic import START, UNSIGNED, Recording

BEGIN, END, NO_DEPTH = 0, 1, 0xffff
EDGE = [("phase", 1, UNSIGNED), ("guessed", 1, UNSIGNED), ("depth", 2, UNSIGNED), ("span", 4, UNSIGNED)]
made = Recording()
for thread in 10, 11, 12:
    made.thread(thread, "app", pid=10)
for event, name, count in (1100, "done", 0), (1101, "done", 1), (1102, "open", 0), (1103, "open", 1), (1104, "moved", 0):
    made.event(event, f"user.{name}", EDGE + [("id", 8, UNSIGNED)] * count, kind=1)
made.event(1110, "user.tick", [])


def edge(time, thread, event, phase, depth, *fields):
    made.add(time, thread, event, struct.pack(f"<BxHI{len(fields)}Q", phase, depth, 1, *fields))


edge(1, 10, 1101, BEGIN, 0, 77)
edge(2, 10, 1100, END, 0)
edge(3, 10, 1104, BEGIN, NO_DEPTH)
edge(4, 11, 1104, END, NO_DEPTH)
edge(5, 11, 1103, BEGIN, 0, 78)
made.lines += (f"r {START + time} 0 12 1110 " for time in range(1000, 4 * 10**9, 1000))
edge(4 * 10**9, 11, 1102, END, 0)
for thread in 10, 11:
    made.add(4 * 10**9 + thread, thread, 18, struct.pack("<BBB5x", 0, 0, thread == 11))
made.save("long.etap")

spans = rows("etap", "why", "--json", "--span", "*", "--from", "+3.9s", "long.etap")
equal([(span["request"], span["name"], span["fields"]) for span in spans], [(1, "open", {"id": 78})])
