# SPDX-License-Identifier: MIT
"""Judges what was saved while the file system hung."""
from etaptest import OUT, rows


def samples(label, symbol):
    return sum(row["samples"] for row in rows("etap", "prof", "--json", "--db", OUT / "db", "--label", label)
               if row["symbol"] == symbol)


assert 5 <= samples("before", "brief") <= 200, "samples from before the hang"
periods = int((OUT / "truth").read_text().split()[0]) * 499 / 1e9
# A busy host takes samples away from its guest, so the lower bound is a wide one.
assert periods / 10 <= samples("during", "seventy") <= 1000, "samples of a local program"
