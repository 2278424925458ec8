# SPDX-License-Identifier: MIT
"""Compares the recordings with what tests/guest/modules/mydrv.c and the commands do by construction."""
from etaptest import equal, rows, run
from viewers import perfetto

MS = 1_000_000
records = rows("etap", "dump", "--json", "-e", "mydrv,kprobe,kretprobe,user", "driver.etap")


def fields(event, *names, **wanted):
    return [tuple(row["fields"][name] for name in names) for row in records
            if row["event"] == event and wanted.items() <= row["fields"].items()]


equal(fields("mydrv.mydrv_io_begin", "id", "op", "options", "key", "name"),
      [(id, ("read", "write")[id % 2], ["sync", "meta"], "0100ff", "disk \033[2J") for id in range(7)], "the begins")
assert all(handler.startswith("mydrv_write") for handler, in fields("mydrv.mydrv_io_begin", "handler"))
equal(fields("mydrv.mydrv_io_end", "id", "result"), [(id, -id) for id in range(7)], "the ends")
assert "\033" not in run("etap", "dump", "-e", "mydrv", "driver.etap").stdout
equal([(row["event"], row["fields"]["phase"]) for row in records if "phase" in row["fields"]][:16],
      [("user.request", "begin"), *[("mydrv.mydrv_io", "begin"), ("mydrv.mydrv_io", "end")] * 7,
       ("user.request", "end")], "the timeline")
equal(fields("mydrv.mydrv_job", "id", "guessed", phase="end"), [(id, True) for id in range(5)], "the jobs")
equal(fields("kprobe.vfs_fallocate", "mode", "offset", "len", phase="end"), [(0, 4096, 8192), (0, 0, 1 << 20)], "calls")
equal(fields("kretprobe.vfs_fallocate", "ret"), [(0,), (-28,)], "their results")
assert ("tmpfs",) in fields("kprobe.get_fs_type", "name", phase="begin")

table = {row["event"]: row for row in rows("etap", "stat", "--json", "driver.etap")}
equal([table[name]["count"] for name in ("user.request", "mydrv.mydrv_io", "mydrv.mydrv_job", "kprobe.vfs_fallocate")],
      [2, 7, 5, 2], "the counts")
assert table["mydrv.mydrv_job"]["min"] >= 300 * MS, table["mydrv.mydrv_job"]
by_op = rows("etap", "stat", "--json", "-e", "mydrv.mydrv_io", "--by", "op", "driver.etap")
equal({row["object"]: row["count"] for row in by_op}, {"op=read": 4, "op=write": 3}, "the counts by a field")

calls = rows("etap", "why", "--json", "--span", "mydrv_io", "driver.etap")
equal(len(calls), 7, "the calls that are explained")
assert calls[0]["culprit"]["ns"] >= 290 * MS and calls[0]["culprit"]["comm"] == "driver-app", calls[0]
assert "5 of these spans ended on another thread" in run("etap", "why", "--span", "mydrv_job", "driver.etap").stderr
on_worker = [step["work"] for request in rows("etap", "why", "--json", "--span", "request", "driver.etap")
             for wait in request["path"] for step in wait["steps"] if step["ns"] >= 150 * MS]
equal([name.split()[0] for name in on_worker], ["mydrv_complete_jobs"], "the work function")

flood = rows("etap", "stat", "--json", "-e", "mydrv", "flood.etap")[0]
assert flood["losses"]["records"] > 0, flood
equal(flood["count"] + flood["losses"]["records"], 110000, "the hits that were read or counted as lost")

run("etap", "export", "-o", "driver.pftrace", "driver.etap")
(slices,) = perfetto("driver.pftrace", "select name, count(*) from slice where category = 'span' and dur > 0 "
                     "and (name like 'mydrv%' or name = 'request') group by 1 order by 1")
equal(list(map(tuple, slices)), [("mydrv.mydrv_io", 7), ("mydrv.mydrv_job", 5), ("request", 2)], "Perfetto's slices")
