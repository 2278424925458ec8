# SPDX-License-Identifier: MIT
"""Reads the rows of `etap leaks --json`."""
import re
from collections import Counter


def by_function(rows, key="leaked_bytes", skip=()):
    """Adds `key` up by the innermost function whose name starts with none of `skip`."""
    totals = Counter()
    for row in rows:
        names = [frame["function"] or "" for frame in row["stack"]]
        if row[key]:
            totals[next(name for name in names if not name.startswith(tuple(skip)))] += row[key]
    return dict(totals)


def kinds(rows):
    """Bytes and blocks that are definitely, indirectly and possibly lost, and reachable."""
    return [(rows[0][f"total_{kind}_bytes"], rows[0][f"total_{kind}_blocks"])
            for kind in ("definitely_lost", "indirectly_lost", "possibly_lost", "reachable")]


def valgrind_kinds(log):
    """The same from valgrind's summary, which it leaves out if all was freed."""
    found = re.findall(r"(?:lost|still reachable): (\S+) bytes in (\S+) blocks", log)
    return [tuple(int(n.replace(",", "")) for n in pair) for pair in found] or [(0, 0)] * 4
