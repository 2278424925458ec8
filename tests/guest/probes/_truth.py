# SPDX-License-Identifier: MIT
"""Compares a recording with what probe_lives said that it did."""
from collections import Counter

from etaptest import equal, rows


def compare(recording, truth):
    records = rows("etapdump", "--json", recording)
    got = Counter(" ".join(str(part) for part in (r["event"], r["pid"], r["tid"], r["comm"],
                                                  r["fields"].get("n", r["fields"].get("id"))))
                  for r in records)
    wanted = Counter(truth)
    assert wanted, "the program declared nothing"
    equal((list(wanted - got)[:5], list(got - wanted)[:5]), ([], []), "(missing, surplus)")
    return records
