# SPDX-License-Identifier: MIT
"""The amounts are those in locks_planted.c."""
from collections import Counter

from etaptest import OUT, equal, rows

leaked, allocated = Counter(), 0
for row in rows("etap", "leaks", "--kernel", "--json", OUT / "kernel.etap"):
    assert row["exact"]
    names = [frame["function"] or "" for frame in row["stack"]]
    if names and names[0].startswith("planted_leak+"):
        leaked[row["pool"]] += row["leaked_bytes"]
        allocated += row["allocated_bytes"]
        assert any(name.startswith("vfs_write+") for name in names), names
equal(dict(leaked), {None: 3 * 1001, "planted_cache": 5 * 200})
equal(allocated, 3000 + 3 * 1001 + 5 * 200)
