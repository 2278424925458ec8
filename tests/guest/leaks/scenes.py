# SPDX-License-Identifier: MIT
"""The amounts are those in leaky.c and leaky_new.cc, and valgrind's."""
import re

from _rows import by_function, kinds, valgrind_kinds
from etaptest import OUT, equal, rows, run


def report(name):
    found = rows("etap", "leaks", "--json", OUT / f"{name}.etap")
    assert found[0]["exact"] and not found[0]["unseen_frees"], (name, found[0])
    return found


# What the parent held at its exec is no leak.
equal(by_function(report("family")), {"by_child": 2222, "by_malloc": 3003})
assert "killed by a signal" in run("etap", "leaks", OUT / "family.etap").stdout
assert "cannot tell" in run("etap", "leaks", "--fail", "lost", OUT / "jemalloc.etap", status=1).stderr

plugins = {row["stack"][0]["image"].rsplit("/")[-1]: row["leaked_bytes"] for row in report("plugins")
           if row["stack"][0]["function"] == "leak"}
equal(plugins, {"leaky_one.so": 111, "leaky_two.so": 222})

for name in "new", "jemalloc":
    equal(by_function(report(name), skip=["operator new"]), {"shop::leak": 8 + 1000 + 70 + 256}, name)
equal(by_function(report("jemalloc-first"))["by_malloc"], 3003)

flood = report("flood")
equal(by_function(flood, "allocated_blocks")["churn"], 4 * int((OUT / "rounds").read_text()))
equal(by_function(flood), {"churn": 64 * 24})

for command in (["sort", "-S", "1M", "--parallel=1", "-n", "numbers"], ["mawk", "{ seen[$1] = $1 $1 }", "numbers"],
                ["sqlite3", "-init", "/dev/null", ":memory:", "create table t(a); select 1"]):
    log = run("valgrind", f"/usr/bin/{command[0]}", *command[1:], cwd=OUT, env={"LC_ALL": "C", "PATH": "/usr/bin"}).stderr
    truth = [int(n.replace(",", "")) for n in re.search(r"in use at exit: (\S+) bytes in (\S+) blocks", log).groups()]
    found = report(command[0])
    print(command[0], "valgrind:", truth, "etap:", found[0]["total_leaked_bytes"], found[0]["total_leaked_blocks"])
    equal([found[0]["total_leaked_bytes"], found[0]["total_leaked_blocks"]], truth, command[0])
    equal(kinds(found), valgrind_kinds(log), command[0])
    # These have no frame pointers.
    assert not any(row["cut"] for row in found), command[0]
