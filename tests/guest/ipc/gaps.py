# SPDX-License-Identifier: MIT
"""Each read of ipc-gaps took one whole message, whose size no other message of its channel has."""
import json
from collections import defaultdict

from _messages import records
from etaptest import OUT, equal, run

everything = list(records(OUT / "gaps.etap", lossy=True))
assert any(r.event == "etap.lost" for r in everything), "no record was lost"
sends, receives = {}, defaultdict(list)
for record in everything:
    if record.comm == "ipc-gaps" and record.event in ("send", "recv") and not record.signal:
        if record.event == "send":
            sends[record.id] = record
        else:
            receives[record.channel].append(record)
equal(len(receives), 3)
for channel, mine in receives.items():
    for receive in mine:
        assert not receive.id or (sends[receive.id].channel, sends[receive.id].bytes) == (channel, receive.bytes), receive
    assert not all(r.id for r in mine), f"channel {channel} has no receive whose send was lost"
    assert all(r.id for r in mine[-10:]), f"channel {channel} did not recover"

# Whatever the limit cost is in the file, for every reader.
crowd = list(records(OUT / "crowd.etap"))
mine = [r for r in crowd if r.comm == "crowd" and r.event in ("send", "recv")]
equal(len(mine), 200)
assert all(receive.id in (0, send.id) for send, receive in zip(mine[::2], mine[1::2]))
without_channel = sum(not r.channel for r in mine)
lost = sum(r.count for r in crowd if r.event == "lost" and r.cause == "untracked")
assert 2 * (100 - 64) <= without_channel <= json.loads((OUT / "crowd.json").read_text())["ipc_untracked"] <= lost, lost
for reader in "why", "spy", "dump":
    shown = run("etap", reader, OUT / "crowd.etap", status=None)
    assert "max_channels" in shown.stdout + shown.stderr, f"etap {reader} does not tell of the loss"
