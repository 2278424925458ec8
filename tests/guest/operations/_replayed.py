# SPDX-License-Identifier: MIT
"""Compares the requests in a recording of operation-replay with what the captures' clients asked for."""
import struct
import subprocess
from pathlib import Path

from etaptest import OUT, equal, rows


def line(request):
    traceparent = f"|{request['traceparent']}" if request["traceparent"] else ""
    return f"{request['operation'] or ''}|{request['status'] or ''}{'!' * request['failed']}{traceparent}"


def check(name):
    heard = {}
    for request in rows("etap", "why", "--json", OUT / f"{name}.etap"):
        equal(sum(step["ns"] for step in request["path"]), request["latency_ns"], "the sum of the steps")
        if request["protocol"]:
            heard.setdefault((request["server"] or request["client"])["comm"], []).append(request)
    for number, argument in enumerate((OUT / f"{name}.arguments").read_text().split(), 1):
        way, path = argument.split(":")
        # The client that says quit does not wait for the reply.
        wanted = [row.lstrip("+") for row in Path(path).with_suffix(".expected").read_text().splitlines() if row != "quit|"]
        requests = [request for request in heard[f"replay-{number}"] if request["operation"] != "quit"]
        equal(sorted(map(line, requests)), sorted(wanted), argument)
        equal({request["outcome"] for request in requests}, {"answered"}, argument)
        if way.startswith("far"):
            equal({request["peer"] for request in requests}, {"198.51.100.2"}, f"the far end of {argument}")


def unpacked(recording):
    """The file with each of its sections decompressed, as docs/formats.md lays them out."""
    data, at, packed = recording.read_bytes(), 16, b""
    while at < len(data):
        flags, size = struct.unpack_from("<HI", data, at + 6)
        packed += data[at + 48:at + 48 + size] if flags & 1 else b""
        at += 48 + size
    return data + subprocess.run(["zstd", "-d"], input=packed, capture_output=True, check=True).stdout
