# SPDX-License-Identifier: MIT
"""Judges the database as it was after each fault."""
from etaptest import OUT, equal, rows, run


def samples(copy, symbol, *options):
    return sum(row["samples"] for row in rows("etap", "prof", "--json", "--db", OUT / copy, *options)
               if row["symbol"] == symbol)


saved = samples("after-full-disk", "brief")
assert 5 <= saved <= 200, "samples from before the disk filled"
assert 3 <= samples("after-full-disk", "seventy", "--label", "later") <= 200, "samples from while it was full"

assert 3 <= samples("after-damage", "seventy", "--label", "after") <= 200, "samples after the open epoch was damaged"
assert ".db: the file is damaged" in run("etap", "prof", "--db", OUT / "after-damage").stderr
equal(samples("after-damage", "brief"), saved, "samples of the other epoch")

assert 3 <= samples("after-stops", "brief", "--label", "kept") <= 100, "samples saved on a full disk"
assert rows("etap", "prof", "--json", "--db", OUT / "after-stops", "--epochs")[-1]["lost"] >= 3, "those lost on one"
