# SPDX-License-Identifier: MIT
"""Judges what Redis did for each label. Its clients made 6, 2 and 1 parts of the requests."""
from etaptest import OUT, equal, rows

found = rows("etap", "prof", "--db", OUT / "db", "--process", "redis-server", "--by", "label", "--json")
by_label = {row["label"]: row for row in found}
heavy, light, rest = (by_label[name]["samples"] for name in ("heavy", "light", None))
print(f"heavy {heavy}, light {light}, no label {rest}: {heavy / light:.2f} to 1")
assert 2 < heavy / light < 4.5
assert rest > light / 5
equal(by_label["heavy"]["served"], heavy)
