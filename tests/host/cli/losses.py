# SPDX-License-Identifier: MIT
"""Every reader and export tells of every kind of loss, and none reads across damage."""
import struct
from pathlib import Path

from etaptest import ROOT, equal, rows, run
from synthetic import ACCEPTED, CONNECTED, START, TCP, UNSIGNED, Recording

MS = 1_000_000
MISSED, UNTRACKED = 65000, 6


def exchange(scene, time, number, channel=7):
    scene.send(time, 10, number, channel=channel)
    scene.recv(time + MS, 20, number, channel=channel)
    scene.send(time + 2 * MS, 20, number + 1, channel=channel, end=1)
    scene.recv(time + 3 * MS, 10, number + 1, channel=channel, end=0)


def new_scene(named=True):
    scene = Recording()
    scene.thread(10, "client")
    scene.thread(20, "server")
    if named:
        scene.channel(7, TCP, (10, CONNECTED, 4000, (127, 0, 0, 1)), (20, ACCEPTED, 5432, (127, 0, 0, 1)))
    return scene


def sections(path):
    data, at, found = Path(path).read_bytes(), 16, []
    while at < len(data):
        kind, size = struct.unpack_from("<H2xI", data, at + 4)
        found.append((kind, data[at:at + 48 + size]))
        at += 48 + size
    return data[:16], found


def spoil(section, at):
    return section[:at] + bytes(byte ^ 0xff for byte in section[at:at + 4]) + section[at + 4:]


def check_readers(path, words, losses):
    for command in "why", "dump", "spy", "stat", "locks", "leaks", "info", "prof":
        done = run("etap", command, path, status=None)
        assert words in done.stderr, f"{command} does not warn of {words}:\n{done.stderr}"
        assert "0 records lost" not in done.stdout and ", 0 lost" not in done.stdout + done.stderr, command
    for command in ("why",), ("spy", "--summary"), ("stat",), ("info",):
        equal([row["losses"] for row in rows("etap", *command, "--json", path)][:1], [losses], f"{command}'s losses")
    for output, inner in ("out.html", ""), ("out.pftrace", ""), ("out.json", ""), ("out.ctf", "metadata"):
        run("etap", "report" if output == "out.html" else "export", "-o", output, path)
        assert words.encode() in Path(output, inner).read_bytes(), f"{output} does not tell of {words}"


# The count is in a field of each sample there.
check_readers(ROOT / "tests/fixtures/format-1.etap", "52 samples lost", {"samples": 52})

scene = new_scene()
scene.event(MISSED, "etap.missed", [("count", 8, UNSIGNED), ("until", 8, UNSIGNED), ("kind", 4, UNSIGNED)])
exchange(scene, 0, 1)
scene.add(10 * MS, 0, MISSED, struct.pack("<QQI4x", 1234, START + 20 * MS, UNTRACKED))
exchange(scene, 30 * MS, 3)
path = scene.save("untracked.etap")
check_readers(path, "1,234 messages untracked", {"untracked_messages": 1234})
equal([row["losses"] for row in rows("etap", "spy", "--json", "-p", 10, path) if row["type"] == "lost"],
      [{"untracked_messages": 1234}])
assert "untracked" in run("etap", "dump", "-e", "user", "--tid", 20, "--from", "+15ms", path).stderr
assert "untracked" not in run("etap", "dump", "--from", "+25ms", path).stderr

# Three frames: a request; its reply and a second request; the second reply. Without the middle one, a reader that
# went on as if nothing were missing would see one request that took all that time.
frames = []
for part in range(3):
    scene = new_scene()
    if part:
        scene.send(part * 100 * MS, 20, 2 * part, channel=7, end=1)
        scene.recv(part * 100 * MS + MS, 10, 2 * part, channel=7, end=0)
    if part < 2:
        scene.send(part * 150 * MS + 10 * MS, 10, 2 * part + 1, channel=7)
        scene.recv(part * 150 * MS + 11 * MS, 20, 2 * part + 1, channel=7)
    head, found = sections(scene.save("part.etap"))
    frames.append(found)
before = head + b"".join(body for kind, body in frames[0] if kind != 5)
middle, last = (next(body for kind, body in found if kind == 4) for found in frames[1:])
Path("whole.etap").write_bytes(before + middle + last + frames[2][-1][1])
equal(sorted(row["latency_ns"] // (10 * MS) for row in rows("etap", "why", "--json", "whole.etap")), [4, 9])
for place, count in (60, 4), (8, 1):
    Path("damaged.etap").write_bytes(before + spoil(middle, place) + last + frames[2][-1][1])
    equal([(row["fields"]["count"], row["fields"]["until"]) for row in rows("etap", "dump", "--json", "damaged.etap")
           if row["event"] == "etap.lost"], [(count, START + 200 * MS)], "the gap")
    for row in rows("etap", "why", "--json", "damaged.etap"):
        assert row["lost"] and row["losses"]["damaged_bytes"] == len(middle), row
        assert row["guesses"] or row["latency_ns"] < 100 * MS, row

# The server greets first. Once the connection's name is damaged, nothing says who is whose client.
scene = new_scene(named=False)
scene.send(0, 20, 1, channel=7, end=1)
scene.recv(MS, 10, 1, channel=7, end=0)
exchange(scene, 10 * MS, 2)
head, found = sections(scene.save("nameless.etap"))
Path("nameless.etap").write_bytes(head + b"".join(body + (spoil(body, 50) if kind == 3 else b"") for kind, body in found))
equal([row for row in rows("etap", "why", "--json", "nameless.etap") if row["client"]["comm"] == "server"], [])
