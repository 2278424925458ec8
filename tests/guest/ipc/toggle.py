# SPDX-License-Identifier: MIT
"""Ids are never reused, so a note kept from an earlier capture would show as an id seen there."""
from _messages import records
from etaptest import OUT

earlier = set()
for capture in "12":
    ids = {r.id for r in records(OUT / f"{capture}.etap", lossy=True) if r.event in ("send", "recv")} - {0}
    assert ids and not ids & earlier, sorted(ids & earlier)[:10]
    earlier |= ids
