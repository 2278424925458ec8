# SPDX-License-Identifier: MIT
"""Each connection carried one byte, the first then two more, and a new pipe three."""
import json
import re
import subprocess
from collections import Counter

from etaptest import OUT, equal, row, run

COUNT = 1000000
NAME_BYTES = 248
path = OUT / "million.etap"
info = json.loads((OUT / "info.json").read_text())
paired, sent = Counter(), None
with subprocess.Popen(["etapdump", "-q", "--comm", "many-connections", "-e", "ipc.send,ipc.recv", path],
                      stdout=subprocess.PIPE, text=True) as dump:
    for line in dump.stdout:
        found = re.search(r"ipc\.(send|recv) +id=(\d+) bytes=(\d+)", line)
        if found and found[1] == "send":
            sent = found[2]
        elif found:
            paired[int(found[3])] += found[2] == sent
equal((paired[2], paired[3]), (1, 1), "the oldest connection's second message, and the pipe's")
row("messages without their sender, of a million connections", "messages", COUNT - paired[1], target="<=0")
row("the module's memory for each, with its name", "bytes", info["ipc_memory"] // COUNT + NAME_BYTES)
for reader in ("spy", "--summary"), ("why",):
    peak = run("/usr/bin/time", "-f%M", "etap", *reader, path).stderr.split()[-1]
    row(f"etap {reader[0]}'s memory for each", "bytes", int(peak) * 1024 // COUNT)
