# SPDX-License-Identifier: MIT
"""The lines and sizes are those in hoard.py."""
from etaptest import BUILD, OUT, equal, rows
from runtimes import line_of


def place(frame):
    return frame["function"], frame["file"].rsplit("/")[-1], frame["line"]


top = max(rows("etap", "leaks", "--json", OUT / "leaks.etap"), key=lambda row: row["leaked_bytes"])
equal(top["leaked_bytes"], 7 * 1000001)
equal(place(top["stack"][0]), ("hoard", "hoard.py", line_of("hoard.py", "allocates here")))
equal(([frame["function"] for frame in top["stack"]], top["cut"]), (["hoard", "<module>"], False))

waits = {place(site["caller"])[0]: (lock["idle"], site) for lock in rows("etap", "locks", "--all", "--json", OUT / "locks.etap")
         for site in lock["sites"] if lock["kind"] == "futex" and site["caller"]["file"]}
idle, site = waits["want_lock"]
equal((idle, place(site["caller"])[1:]), (False, ("hoard.py", line_of("hoard.py", "waits here"))))
equal([frame["function"] for frame in site["stack"]], ["want_lock", "Thread.run", "Thread._bootstrap_inner", "Thread._bootstrap"])
assert waits["Condition.wait"][0], waits

stacks = [record["stack"] for record in rows(BUILD / "tests/guest/stack-list", OUT / "waiting.etap")]
equal([stack[stack.index("nap") + 1] for stack in stacks if "nap" in stack], ["<module>"], stacks)
