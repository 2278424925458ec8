# SPDX-License-Identifier: MIT
import runpy

from etaptest import ROOT, equal, rows

(info,) = rows("etap", "info", "--json", "sched.etap")
equal((info["producer"], [row for row in info["events"] if row["unavailable"]]), ("bpf", []))

records = runpy.run_path(str(ROOT / "tests/guest/module/sched.py"))["records"]
sources = {row["fields"]["source"] for row in records if row["event"] == "sched.waking"}
assert "timer" in sources, sources
