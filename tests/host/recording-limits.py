# SPDX-License-Identifier: MIT
"""A small recording that claims or unpacks to huge sizes is refused at once, within 256 MiB."""
import resource
import struct
import subprocess
import zlib
from pathlib import Path

from etaptest import equal, rows, run

META, EVENTS, NAMES, RECORDS, END = range(1, 6)
HUGE, FULL_SECTION = 2**32 - 1, 8 << 20
REFUSAL = "hostile.etap unpacks to far more than a recording of its size"
COMMANDS = ("dump", "info", "list -i", "stat", "spy", "spy --summary", "why", "locks", "leaks", "prof",
            "export -o out.pftrace", "export -o out.ctf", "export -o out.json", "report -o out.html")


def limit():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (3, 3))


def section(kind, body, flags=0, stored=None, size=None):
    header = struct.pack("<4sHHIIQQIII", b"\xe7SEC", kind, flags, stored or len(body), size or len(body), 0, 2**62,
                         HUGE, 0, zlib.crc32(body))
    return header + struct.pack("<I", zlib.crc32(header)) + body


def packed(kind, body, size=None):
    stored = subprocess.run(["zstd", "-c"], input=body, capture_output=True, check=True).stdout
    return section(kind, stored, flags=1, size=size or len(body))


def event(number, size=168, fields=0, title="user.tick"):
    definition = struct.pack("<IHHHH12x16s128s", size, 168, 64, fields, 8 * fields % 65536, *title.encode().split(b"."))
    return struct.pack("<IHH", size, number, 1) + definition


def event_of_words(number, title, *fields):
    return event(number, 168 + 64 * len(fields), len(fields), title) + b"".join(
        struct.pack("<48sHHB11x", field.encode(), 8 * i, 8, 1) for i, field in enumerate(fields))


def name(key, size):
    return struct.pack("<QQQIH2x", key, 0, 0, size, 2)


def frame(*columns):
    return struct.pack("<Q6I", 1, *map(len, columns)) + b"".join(columns)


def tick(words=0):
    return frame(struct.pack("<IHHH", 1, 2000, 0, words), b"\xff", b"\1", b"\0", b"", b"")


def save(sections):
    data = b"\x89ETAP\r\n\x1a\1\0\0\0\0\0\0\0" + sections + section(END, b"")
    assert len(data) < 128 << 10, len(data)
    Path("hostile.etap").write_bytes(data)


def everyone_says(what, message, statuses):
    for command in COMMANDS:
        done = run("etap", *command.split(), "hostile.etap", status=None, preexec_fn=limit)
        assert done.returncode in statuses and message in done.stderr, (what, command, done.returncode, done.stderr)


sound = section(EVENTS, event(2000)) + section(RECORDS, tick())
claims = {
    "a stored size": section(RECORDS, b"x", stored=HUGE),
    "an unpacked size": packed(RECORDS, b"x", size=HUGE),
    "a body that unpacks to more than it says": packed(RECORDS, bytes(300 << 20), size=FULL_SECTION),
    "the sizes of columns": section(RECORDS, struct.pack("<Q6I", 1, *[HUGE] * 6)),
    "a payload's size": section(RECORDS, tick(words=65535)),
    "a definition's size": section(EVENTS, event(2001, size=HUGE)),
    "a number of fields": section(EVENTS, event(2001, fields=65535)),
    "a name's size": section(NAMES, name(1, HUGE)),
}
for what, claim in claims.items():
    save(section(META, b"cpus\0%d\0" % HUGE) + sound + claim + sound)
    everyone_says(what, f"is damaged: {len(claim):,} bytes in 1 place", (0, 1))
    equal(sum(row["event"] != "etap.lost" for row in rows("etapdump", "--json", "hostile.etap")), 2,
          f"the records around {what}")

# These are sound by every checksum and size, and unpack to hundreds of megabytes.
LONG = 65000
bombs = {
    "names": b"".join(packed(NAMES, b"".join(name(128 * lot + i, LONG) + bytes(LONG) for i in range(128)))
                      for lot in range(40)),
    "short names": packed(NAMES, name(1, 0) * (FULL_SECTION // 32)) * 100,
    "events": b"".join(packed(EVENTS, b"".join(event(128 * lot + i, LONG).ljust(LONG + 8, b"\0") for i in range(128)))
                       for lot in range(40)),
    "metadata": packed(META, bytes(FULL_SECTION)) * 100,
}
for what, bomb in bombs.items():
    for before in b"", sound:
        save(before + bomb)
        everyone_says(what, REFUSAL, (1,))


def counting(number, words, count=1000000):
    """Records in each of which every word is one more than in the one before."""
    changes = bytes([0x55 & (1 << 2 * words) - 1]) + b"\2" * words
    return packed(RECORDS, frame(struct.pack("<IHHH", 1, number, 0, words), b"\xff" + bytes(count - 1), b"\1" * count,
                                 bytes(count), changes * count, b""))


# Each record makes an analysis remember one more lock, call stack or thread. No cap is set, so it must stop by itself.
for commands, definition, records in (
        (("locks", "report -o out.html"), event_of_words(2000, "pthread.wait", "lock", "kind", "stack"), counting(2000, 3)),
        (("leaks",), event_of_words(2000, "heap.malloc", "ptr", "bytes", "stack"), counting(2000, 3)),
        (("why", "export -o out.pftrace"), event_of_words(16, "task.fork", "child"), counting(16, 1))):
    save(section(EVENTS, definition) + records)
    for command in commands:
        done = run("time", "-f", "%M", "etap", *command.split(), "hostile.etap", status=1)
        assert REFUSAL in done.stderr, (command, done.stderr)
        assert int(done.stderr.split()[-1]) < 256 << 10, f"{command} took {done.stderr.split()[-1]} KiB"
equal(rows("etap", "info", "--json", "hostile.etap")[0]["records"], 1000000, "the records that need no memory")
