# SPDX-License-Identifier: MIT
"""Judges the database of control.sh, whose daemon ran in a time namespace."""
from etaptest import OUT, equal, rows


def samples(symbol, *options):
    return sum(row["samples"] for row in rows("etap", "prof", "--json", "--db", OUT / "db", *options)
               if row["symbol"] == symbol)


by_user = {row["label_uid"] for row in rows("etap", "prof", "--json", "--db", OUT / "db", "--by", "label")
           if row["label"] == "ours"}
(tester,) = by_user - {0}
equal(samples("seventy", "--label", "ours", "--label-user", "root"), 0, "another user's samples in root's label")
equal(samples("seventy", "--label", "ours"), 0, "those in the label that its name alone gives")
assert 3 <= samples("seventy", "--label", "ours", "--label-user", str(tester)) <= 100, "samples in that user's label"
assert 5 <= samples("movable") <= 1000, "samples in registered code"
assert 5 <= samples("brief", "--label", "last") <= 1000, "samples saved on SIGTERM"
