# SPDX-License-Identifier: MIT
# tags: manual
# timeout: 3600
"""How often etap why is right about incidents on real servers. $INCIDENTS names some of them.

With WATCHED=1, the verdicts are those of etapd in its packaged configuration. With BPF=1, no module is loaded.
"""
import os
import re

from etaptest import OUT, ROOT, row, run

FOLDER = ROOT / "tests/incidents"
names = os.environ.get("INCIDENTS", "").split() or sorted(path.stem for path in FOLDER.glob("[!_]*.sh"))
without_module = ["--no-module"] if os.environ.get("BPF") else []

run("make", "-C", ROOT, "incident-apps", "guest-module")
print(run(ROOT / "tests/vm/guest", "--disk", "64M,iops=20", "-t", 3000, *without_module,
          f"WATCHED={os.environ.get('WATCHED', '')} {FOLDER}/stage {OUT} {' '.join(names)}").stdout)
*lines, total = run(FOLDER / "score", OUT).stdout.splitlines()
for line in lines:
    name, grade, *said = line.split()
    row(name, " ".join(said), f"{grade}:")
for count, grade in re.findall(r"(\d+) (\w+)", total):
    row(grade, "incidents", count, target="<=0" if grade in ("wrong", "unrecorded") else "")
