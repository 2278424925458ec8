# SPDX-License-Identifier: MIT
"""The amounts are those in leaky.c."""
from _rows import by_function
from etaptest import OUT, ROOT, equal, json_lines, rows, run

live = json_lines((OUT / "plant.out").read_text().replace("planted\n", "", 1))
planted = {"by_malloc": 3003, "by_calloc": 77, "by_realloc": 5000, "by_failed_realloc": 555,
           "by_alignment": 398, "by_strdup": 13, "on_signal": 41}
equal(by_function(live, skip=["strdup", "__strdup", "__GI_"]), planted)
equal(live[0]["total_leaked_bytes"], sum(planted.values()))
equal(live[0]["total_leaked_blocks"], 12)
equal(live[0]["total_peak_bytes"], 5000000 + sum(planted.values()))
equal(by_function(live, "peak_bytes")["at_peak"], 5000000)
assert all(row["exact"] and row["lost"] == 0 for row in live)

# Each stack reaches main, also through a signal's frame.
for row in live:
    assert row["stack"][-1]["function"] == "main" and not row["cut"], row
source = (ROOT / "tests/guest/progs/leaky.c").read_text().splitlines()
frame = next(row for row in live if row["leaked_bytes"] == 3003)["stack"][0]
assert "/* planted */" in source[frame["line"] - 1], frame

equal(rows("etap", "leaks", "--json", OUT / "plant.etap"), live, "the report from the file")
records = rows("etapdump", "--json", OUT / "plant.etap")
equal(sum(r["fields"]["bytes"] for r in records if r["event"] == "heap.malloc"), live[0]["total_allocated_bytes"])
text = run("etap", "leaks", OUT / "plant.etap").stdout
assert "Never freed: 9,087 bytes in 12 blocks" in text and f"by_malloc (leaky.c:{frame['line']})" in text, text
