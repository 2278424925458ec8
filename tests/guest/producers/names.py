# SPDX-License-Identifier: MIT
from etaptest import equal, rows

pid, tid = map(int, open("ids").read().split())


def names_in(cgroup):
    return {(row["pid"], row["comm"]) for row in rows("etapdump", "--json", "--cgroup", cgroup, "names.etap")
            if row["tid"] == tid}


equal(names_in("/old/" + "x" * 200), {(pid, "before")})
assert (pid, "moved") in names_in("/new")
assert not [row for row in rows("etapdump", "--json", "names.etap") if row["comm"] == "???"]

inner = rows("etapdump", "--json", "inner.etap")
equal({row["pid"] for row in inner if row["comm"] == "sleep"}, {int(open("inner").read())})
