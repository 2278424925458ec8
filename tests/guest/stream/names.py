# SPDX-License-Identifier: MIT
"""Checks the names and ids that names.sh recorded."""
import re

from etaptest import OUT, equal, json_lines, rows

live = json_lines((OUT / "live.json").read_text())
saved = rows("etapdump", "--json", OUT / "both.etap")
equal(len(live), 8, "records")
for one, other in zip(live, saved, strict=True):
    assert abs(one.pop("time") - other.pop("time")) < 1000000
    one["fields"].pop("duration", 0), other["fields"].pop("duration", 0)
    equal(one, other, "the saved record")
odd = 'a"\\\n\x1b[2J\ufffd\x9b'
equal({(row["comm"], row["pid"]) for row in live[:6]}, {(odd, int((OUT / "pid").read_text()))})
equal(live[1]["fields"]["name"], odd)
equal([row["comm"] for row in live[6:]], ["flood-0"] * 2, "the name after an exec that is not recorded")
text = (OUT / "live.txt").read_bytes().decode()
equal(text.count("\n"), 8, "lines")
assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f]", text), text


def pids(name):
    return {row["comm"]: row["pid"] for row in json_lines((OUT / name).read_text())}


equal((OUT / "nested.pid").read_text(), "1\n")
assert 1 < pids("outer.json")["nested"] < pids("outer.json")["outsider"]
equal(pids("inner.json"), {"nested": 0, "outsider": 0, "local": int((OUT / "local.pid").read_text())})

wrapped = rows("etapdump", "--json", OUT / "wrapped.etap")
gaps = [row for row in wrapped if row["event"] == "etap.lost"]
assert gaps, "the buffers did not wrap"
for row in wrapped:
    if row["event"] == "user.flood":
        equal(row["comm"], f"flood-{row['fields']['thread']}")
    elif row["event"] == "sched.switch":
        assert "???" not in (row["comm"], row["fields"]["next_comm"]), row
(info,) = rows("etap", "info", "--json", OUT / "wrapped.etap")
first_gaps = {row["cpu"]: row for row in reversed(gaps)}
assert info["start"] <= info["covered"] <= max(row["fields"]["until"] for row in gaps)
assert info["covered"] >= min(row["fields"]["until"] for row in first_gaps.values())
