# SPDX-License-Identifier: MIT
"""Reads the rows of `etap leaks --json`."""
from collections import Counter


def by_function(rows, key="leaked_bytes", skip=()):
    """Adds `key` up by the innermost function whose name starts with none of `skip`."""
    totals = Counter()
    for row in rows:
        names = [frame["function"] or "" for frame in row["stack"]]
        if row[key]:
            totals[next(name for name in names if not name.startswith(tuple(skip)))] += row[key]
    return dict(totals)
