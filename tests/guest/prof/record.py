# SPDX-License-Identifier: MIT
"""Reads the samples of recordings whose program no longer exists."""
from etaptest import OUT, equal, rows, run

for recording, hz in (OUT / "without.etap", 499), (OUT / "with.etap", 999):
    found = rows("etap", "prof", "--json", "--process", "work", recording)
    equal([row["symbol"] for row in found[:2]], ["seventy", "thirty"])
    assert ";main;split;seventy;inlined_loop " in run("etap", "prof", "--format", "folded", recording).stdout
    records = [record for record in rows("etapdump", "--json", recording)
               if record["event"] == "prof.sample" and record["fields"]["function"] == "seventy"]
    equal(len(records), found[0]["samples"])
    equal({record["comm"] for record in records}, {"work"})

    # A host that pauses the guest takes samples away too, so this bound is a wide one.
    spent = sum(int(word) for word in recording.with_suffix(".truth").read_text().split())
    taken = found[0]["all_samples"]
    print(f"{taken} samples and {found[0]['lost']} lost, in {spent * hz / 1e9:.0f} periods")
    assert taken > spent * hz / 1e9 / 4 and found[0]["lost"] < taken / 5
    equal(found[0]["cpu_estimated"], hz == 499, "whether the time is an estimate")
    recorder = [row for row in rows("etap", "prof", "--json", "--by", "pid", recording)
                if row["process"] == "etap" and row["samples"] > taken / 20]
    equal(recorder, [], "samples of the recorder")
