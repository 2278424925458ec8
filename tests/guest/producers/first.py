# SPDX-License-Identifier: MIT
import json
import runpy

from etaptest import ROOT, equal, json_lines, rows

runpy.run_path(str(ROOT / "tests/guest/module/sched.py"))

(info,) = rows("etap", "info", "--json", "sched.etap")
equal(info["producer"], "bpf")
missing = {row["event"]: row["reason"] for row in info["events"] if row["unavailable"]}
equal(missing, dict.fromkeys(("user.probe", "ipc.adopt", "ipc.label"), "needs the module"))
assert "only the module has receives of signals, message queues, ipc.adopt, ipc.label, app probes" in open("stderr").read()

# The command's time goes to the sleeps of its grandchild.
(request,) = json_lines(open("why.json").read())
equal(request["culprit"]["cause"], "timer")
equal(request["culprit"]["pid"], json.load(open("truth"))["sleeper"])
