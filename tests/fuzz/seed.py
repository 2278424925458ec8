#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""seed.py FOLDER RECORDING...: makes seeds for each command, without compression or checksums."""
import struct
import subprocess
import sys
from pathlib import Path

SECTION = struct.Struct("<4sHHIIQQIIII")
COMMANDS = 16


def unpacked_sections(data):
    at = 16
    while at < len(data):
        sync, kind, flags, stored, size, first, last, count, *_ = SECTION.unpack_from(data, at)
        at += SECTION.size + stored
        body = subprocess.run(["zstd", "-dc"], input=data[at - stored:at], capture_output=True, check=True).stdout
        yield SECTION.pack(sync, kind, flags & ~1, size, size, first, last, count, 0, 0, 0) + body


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for path in map(Path, sys.argv[2:]):
    data = path.read_bytes()
    sections = b"".join(unpacked_sections(data))
    (folder / path.name).write_bytes(data)
    for command in range(COMMANDS):
        (folder / f"{path.stem}-{command}").write_bytes(data[:15] + bytes([command]) + sections)
