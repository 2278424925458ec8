# SPDX-License-Identifier: MIT
"""Builds recordings whose every record is known, in the layouts of uapi/etap."""
import struct
import subprocess

from etaptest import BUILD

UNSIGNED, SIGNED, FLOAT, CHARS, STRING, BYTES, WORDS = range(1, 8)
GUESS, ONEWAY, IMPORTANCE, REFUSED, KERNEL, REPLY, PART = (1 << bit for bit in range(7))
PIPE, UNIX, TCP = 1, 3, 6
CONNECTED, ACCEPTED, REMOTE = 1, 2, 4
START = 1_000_000_000
# Quotes, markup, a terminal's escape, a line's end and bytes that are not UTF-8, in 15 bytes.
HOSTILE = b"<i>\"'&\\\x1b[2J\n\xff\xc2\x9b"
SHOWN = "<i>\"'&\\\\x1b[2J\\n\\xff\\u009b"


def _hex(text):
    return (text.encode() if isinstance(text, str) else text).hex()


class Recording:
    """Times count from START. A thread's key is its tid."""

    def __init__(self):
        self.lines = []
        for number, name, size in ((32, "send", 40), (33, "recv", 40), (34, "unsent", 8), (35, "adopt", 16)):
            self.event(number, f"ipc.{name}", [(f"word{i}", 8, UNSIGNED) for i in range(size // 8)])

    def event(self, number, name, fields, kind=0):
        """A field is (name, size, type), then perhaps a format and labels."""
        words = [f"e {number} {_hex(name)} {kind}"]
        for field in fields:
            title, size, stored, meaning, labels = (*field, *(0, "")[len(field) - 3:])
            words.append(f"{_hex(title)} {size} {stored} {meaning} {_hex(labels)}")
        self.lines.append(" ".join(words))

    def name(self, kind, key, data, since=None):
        self.lines.append(f"n {kind} {key} {0 if since is None else START + since} {data.hex()}")

    def thread(self, tid, comm, pid=None, parent=0, flags=0, since=None, serial=None):
        shown = (0, 0) if flags & 2 else (pid or tid, tid)
        self.name(1, tid, struct.pack("<QQ6I16s", serial or tid, START + since if since else 0, *shown, pid or tid,
                                      parent, 0, flags, bytes.fromhex(_hex(comm))), since)

    def channel(self, key, kind, *ends):
        """An end is (owner, flags, port, IPv4 address as four numbers)."""
        self.name(4, key, struct.pack("<B3xI", kind, key) + b"".join(
            struct.pack("<IHH10xH4B", owner, flags, port, 0xffff, *address)
            for owner, flags, port, address in ends) + bytes(64))

    def add(self, time, tid, event, payload=b"", cpu=0):
        self.lines.append(f"r {START + time} {cpu} {tid} {event} {payload.hex()}")

    def _message(self, event, end, time, tid, number, size=1, channel=0, voucher=0, flags=0, cpu=0):
        self.add(time, tid, event, struct.pack("<QQQIHBB8x", number, voucher, channel, size, flags, end, 0), cpu)

    def send(self, *facts, end=0, **more):
        self._message(32, end, *facts, **more)

    def recv(self, *facts, end=1, **more):
        self._message(33, end, *facts, **more)

    def adopt(self, time, tid, voucher, flags=0):
        self.add(time, tid, 35, struct.pack("<QI4x", voucher, flags))

    def switch(self, time, tid, to, state=1, cpu=0):
        self.add(time, tid, 8, struct.pack("<IBxBB", to, state, 120, 120), cpu)

    def waking(self, time, tid, target, cpu=0):
        self.add(time, tid, 9, struct.pack("<IBBH8x", target, 0, 120, cpu), cpu)

    def lost(self, time, until, count, cpu=0):
        self.add(time, 0, 1, struct.pack("<QQ", count, START + until), cpu)

    def save(self, path):
        with open(path, "wb") as file:
            subprocess.run([BUILD / "tests/guest/synthesize"], input="\n".join(self.lines).encode() + b"\n",
                           stdout=file, check=True)
        return path
