# SPDX-License-Identifier: MIT
"""Writes profile databases from the format's description."""
import os
import sqlite3
import struct
import subprocess
import zlib

NOON = 1767268800 * 10**9
HOUR = 3600 * 10**9
UNNAMED = 2
ODD = b"</script><img src=x onerror=alert(1)>\"';\n\x1b[2J\xff"


def leb128(numbers):
    return b"".join(bytes([n]) if n < 128 else bytes([n & 127 | 128]) + leb128([n >> 7]) for n in numbers)


def write_epoch(name, start, hz, stacks, lost=0, pid=7, image=(b"/bin/app", b""), folder="db", label_uid=None):
    """stacks: {(process, label, flags, function...): count}. With label_uid it is in encoding 2."""
    os.makedirs(folder, exist_ok=True)
    strings, frames, encoded = {b"": 0, image[0]: 1}, {}, []
    build_id = strings.setdefault(image[1], 2)
    for (process, label, flags, *functions), count in stacks.items():
        ids = [strings.setdefault(text if isinstance(text, bytes) else text.encode(), len(strings))
               for text in (process, label, *functions)]
        words = ids[:2] + ([] if label_uid is None else [0, 0, label_uid]) + [flags] + [
            frames.setdefault((1, f, 0, 0, UNNAMED * ("+0x" in str(text))), len(frames) + 1)
            for f, text in zip(ids[2:], functions)]
        encoded.append((words, count))
    raw = b"".join(leb128([0, len(words), *words, pid, count]) for words, count in sorted(encoded))
    packed = subprocess.run(["zstd", f"--stream-size={len(raw)}"], input=raw, capture_output=True, check=True).stdout
    rows_as_bytes = [*list(strings)[1:], struct.pack("<4I", 1, build_id, 0, 0), *(struct.pack("<5I", *f) for f in frames)]
    with sqlite3.connect(f"{folder}/{name}.db") as db:
        db.executescript("""PRAGMA application_id = 0x45544150; PRAGMA user_version = 1;
            CREATE TABLE meta(key, value); CREATE TABLE strings(id, text); CREATE TABLE of_the_future(x);
            CREATE TABLE images(id, path, build_id, key, flags);
            CREATE TABLE frames(id, image, function, file, line, flags);
            CREATE TABLE slices(start, end, hz, samples, lost, encoding, stacks, of_the_future)""")
        db.execute("INSERT INTO images VALUES(1, 1, ?, 0, 0)", [build_id])
        db.executemany("INSERT INTO strings VALUES(?, ?)", list(enumerate(strings))[1:])
        db.executemany("INSERT INTO frames VALUES(?, ?, ?, ?, ?, ?)", [(i, *f) for f, i in frames.items()])
        db.execute("INSERT INTO meta VALUES('checksum', ?)", [zlib.crc32(b"\0".join(rows_as_bytes) + b"\0")])
        db.execute("INSERT INTO slices VALUES(?, ?, ?, ?, ?, ?, ?, 0)",
                   [start, start + HOUR, hz, sum(stacks.values()), lost, 1 if label_uid is None else 2, packed])
