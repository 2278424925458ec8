# SPDX-License-Identifier: MIT
"""Each connection carried one message, which its server read at once."""
import json

from _messages import records
from etaptest import OUT, equal


def check(name):
    count = int((OUT / f"{name}.count").read_text())
    mine = [r for r in records(OUT / f"{name}.etap") if r.comm == "crowd" and r.event in ("send", "recv")]
    equal([r.bytes for r in mine], [1 + i // 2 % 100 for i in range(2 * count)])
    for send, receive in zip(mine[::2], mine[1::2]):
        assert receive.id in (0, send.id), f"{receive} is not from {send}"
    return count, sum(not r.id for r in mine), json.loads((OUT / f"{name}.json").read_text())


count, unknown, info = check("over")
assert count - 64 <= unknown <= info["ipc_untracked"], (unknown, info)
# Each CPU may keep part of a batch of 16 to itself.
assert unknown < count - 32, unknown
piped = [r for r in records(OUT / "over.etap") if r.comm == "cat" and r.event == "recv"]
assert piped and all(r.id for r in piped), "connections have left no room for a pipe"

count, unknown, info = check("within")
print(f"{count} connections: {info['ipc_memory']} bytes, {unknown} unknown")
equal((unknown, info["ipc_untracked"]), (0, 0))
assert info["ipc_channels"] >= count and info["ipc_memory"] < (12 << 20) + 900 * count, info

# A connection without a byte has no channel.
assert json.loads((OUT / "unborn.json").read_text())["ipc_channels"] < 20

if (OUT / "backlog.etap").exists():
    receives = [r for r in records(OUT / "backlog.etap") if r.event == "recv" and r.comm == "backlog"]
    equal((sum(r.bytes for r in receives), bool(receives[-1].id), receives[-1].bytes), (205801 + 7, True, 7))
    known = [r.id for r in receives if r.id]
    assert all(a < b for a, b in zip(known, known[1:])), "messages are out of order"
    forgotten = sum(r.bytes for r in receives if not r.id)
    assert forgotten >= 1000, forgotten
    assert f"{forgotten:,} sends forgotten" in (OUT / "backlog.log").read_text(), forgotten
