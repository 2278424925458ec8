# SPDX-License-Identifier: MIT
"""babeltrace2 reads back what a known recording holds."""
import os
import re

from _scene import scene
from etaptest import equal, rows, run
from synthetic import SHOWN, START
from viewers import babeltrace

path = scene()
run("etap", "export", "--format", "CTF", "-o", "out", path)
equal(sorted(os.listdir("out")), ["cpu_0", "cpu_2", "late_0", "metadata"])
events, warnings = babeltrace("out")
equal([event[::2] for event in events], sorted({(row["time"], row["cpu"]) for row in rows("etapdump", "--json", path)}))
at = {time - START: (name, text) for time, name, _, text in events}
equal(at[0], ("sched_switch", '{ pid = 0, tid = 0, procname = "swapper" }, { prev_comm = "swapper", prev_tid = 0, '
              'prev_prio = 20, prev_state = 0, next_comm = "client", next_tid = 10, next_prio = 20, iowait = 0 }'))
assert at[8000][0] == "sched_process_fork" and 'child_comm = "first", child_tid = 40' in at[8000][1]
quoted = '"' + re.sub(r"""(["'\\])""", r"\\\1", SHOWN) + '"'
equal(at[1500][0], f"user.{SHOWN}")
for field in f"procname = {quoted}", f"struct = -5, a_b = 0.5, a_b_2 = {quoted}", "[0] = 0x3C, [1] = 0x69", \
        f"9 = ( {quoted} : container = 1 )":
    assert field in at[1500][1], (field, at[1500])
equal(sorted(re.findall(r"discarded (\d+) events", warnings)), ["3", "77"])

run("etap", "export", "-f", "ctf", "-o", "out/", "--pid", "20", "--from", "+1150ns", "--to", "+2us", path)
events, _ = babeltrace("out")
equal([time - START for time, *_ in events], [1200, 1300, 1400, 1500, 2000])
assert 'next_comm = "(others)"' in events[-1][3]
assert "no record lies" in run("etap", "export", "-o", "none.ctf", "--from", "+1h", path).stderr
equal(babeltrace("none.ctf")[0], [])
