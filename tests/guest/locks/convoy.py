# SPDX-License-Identifier: MIT
"""The counts are those in convoy.c, and the time is by its own clock."""
import re

from etaptest import OUT, ROOT, equal, json_lines, rows, run

source = (ROOT / "tests/guest/progs/convoy.c").read_text().splitlines()
live = json_lines((OUT / "convoy.json").read_text())
waited = int(re.search(r"waited (\d+)", (OUT / "convoy.err").read_text())[1])

top = live[0]
equal((top["name"], top["kind"], top["waits"], top["holds"], top["lost"]), ("table_lock", "pthread mutex", 12, 16, 0))
assert 12 * 100e6 <= top["waited_ns"] <= waited, (top["waited_ns"], waited)
site, holder = top["sites"][0], top["holders"][0]
equal((site["comm"], site["caller"]["function"], site["count"]), ("server", "serve", 12))
assert "/* waits here */" in source[site["caller"]["line"] - 1]
equal((holder["comm"], holder["caller"]["function"], holder["count"]), ("compactor", "compact", 4))
assert "/* holds here */" in source[holder["caller"]["line"] - 1]
assert 12 * 100e6 <= holder["waited_ns"] <= top["waited_ns"] and holder["longest_ns"] >= 100e6, holder

named = {row["name"]: row for row in live}
equal(named["config_lock"]["kind"], "pthread rwlock")
equal([share["caller"]["function"] for share in named["config_lock"]["holders"]], ["read_config"])
equal((named["hand_made"]["kind"], named["hand_made"]["sites"][0]["caller"]["function"]), ("futex", "wait_by_hand"))
assert "work_ready" not in named
everything = {row["name"]: row for row in rows("etap", "locks", "--all", "--json", OUT / "convoy.etap")}
equal((everything["work_ready"]["kind"], everything["work_ready"]["idle"]), ("pthread condition", True))
equal(everything["table_lock"] | {"rank": 1}, top, "the row from the file")

began, total = {}, 0
for record in rows("etapdump", "--json", OUT / "convoy.etap"):
    if record["event"] == "pthread.wait":
        began[record["tid"]] = record["time"]
    elif record["event"] == "pthread.waited" and record["comm"] == "server":
        total += record["time"] - began[record["tid"]]
equal(top["waited_ns"], total, "the total beside its records")
assert re.search(r"Held meanwhile by:\n.* compact \(convoy.c:\d+\): compactor",
                 run("etap", "locks", OUT / "convoy.etap").stdout)
