# SPDX-License-Identifier: MIT
"""Stored recordings still read, and as a second decoder, written from docs/formats.md, reads them."""
import io
import struct
import subprocess
import zlib

from etaptest import ROOT, equal, rows, run


def sections(data):
    assert data[:12] in (b"\x89ETAP\r\n\x1a" + bytes([version, 0, 0, 0]) for version in (1, 2)), "the header"
    file = io.BytesIO(data[16:])
    while header := file.read(48):
        sync, kind, _, stored, size, _, _, _, _, body_crc, header_crc = struct.unpack("<4sHHIIQQIIII", header)
        body = file.read(stored)
        equal((sync, body_crc, header_crc), (b"\xe7SEC", zlib.crc32(body), zlib.crc32(header[:44])))
        body = subprocess.run(["zstd", "-dc"], input=body, capture_output=True, check=True).stdout
        equal(len(body), size)
        yield kind, io.BytesIO(body)


def varint(column):
    byte = column.read(1)[0]
    return byte if byte < 128 else byte - 128 | varint(column) << 7


def records(body):
    now, *sizes = struct.unpack("<Q6I", body.read(32))
    new, choices, lows, highs, changes, tails = (io.BytesIO(body.read(size)) for size in sizes)
    contexts = []
    for low in lows.read():
        choice = choices.read(1)[0]
        if choice == 255:
            contexts.append((*struct.unpack("<IHHH", new.read(10)), [0] * 16))
        index = {255: -1}.get(choice, choice) if choice != 254 else struct.unpack("<H", choices.read(2))[0]
        _, event, cpu, words, head = contexts[index]
        distance = varint(highs) << 8 | low
        now += 0 if cpu & 0x8000 else distance
        for base in range(0, min(words * 2, 16), 8):
            mask = changes.read(1)[0]
            for bit in (bit for bit in range(8) if mask >> bit & 1):
                value = varint(changes)
                head[base + bit] = (head[base + bit] + (value >> 1 ^ -(value & 1))) % 2**32
        payload = struct.pack("<16I", *head)[:words * 8] + tails.read(max(words * 8 - 64, 0))
        yield now - distance if cpu & 0x8000 else now, cpu & 0x7fff, event, payload


def text(data):
    return data.split(b"\0")[0].decode()


def definitions(body):
    while entry := body.read(8):
        size, event, _ = struct.unpack("<IHH", entry)
        data = body.read(size)
        start, step, count = struct.unpack_from("<HHH", data, 4)
        fields = (struct.unpack_from("<48sHHBB", data, start + n * step) for n in range(count))
        numbers = {text(name): slice(at, at + size) for name, at, size, kind, form in fields if (kind, form) == (1, 0)}
        yield event, (f"{text(data[24:40])}.{text(data[40:168])}", numbers)


fixtures = sorted((ROOT / "tests/fixtures").glob("*.etap"))
assert fixtures
for path in fixtures:
    events, expected = {}, []
    for kind, body in sections(path.read_bytes()):
        if kind == 2:
            events.update(definitions(body))
        elif kind == 4:
            expected += records(body)
    printed = [row for row in rows("etapdump", "--json", path) if row["fields"].get("phase") != "missing"]
    assert len(expected) > 10
    for row, (time, cpu, event, payload) in zip(printed, expected, strict=True):
        name, numbers = events[event]
        equal((row["time"], row["cpu"], row["event"]), (time, cpu, name))
        for field, place in numbers.items():
            equal(row["fields"][field], int.from_bytes(payload[place], "little"), f"{name} {field}")

# What the commands that made this one did.
dump = run("etapdump", ROOT / "tests/fixtures/format-1.etap").stdout
for fact in "redis-server     ipc.recv", "ticks            user.tick", "task.exec        path=/usr/bin/redis-cli":
    assert fact in dump, fact
