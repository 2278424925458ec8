# SPDX-License-Identifier: MIT
"""Reads the samples of recordings whose program no longer exists."""
from etaptest import OUT, equal, rows, run

for recording in (OUT / "without.etap", OUT / "with.etap"):
    found = rows("etap", "prof", "--json", "--process", "work", recording)
    equal([row["symbol"] for row in found[:2]], ["seventy", "thirty"])
    assert ";main;split;seventy;inlined_loop " in run("etap", "prof", "--format", "folded", recording).stdout
    records = [record for record in rows("etapdump", "--json", recording)
               if record["event"] == "prof.sample" and record["fields"]["function"] == "seventy"]
    equal(len(records), found[0]["samples"])
    equal({record["comm"] for record in records}, {"work"})
