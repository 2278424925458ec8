# SPDX-License-Identifier: MIT
"""etap prof, on a database that this test writes from the format's description, and on a stored one."""
import json
import lzma
import os
import re
import shutil
import sqlite3
from glob import glob
from pathlib import Path

from etaptest import ROOT, equal, rows, run
from profiles import HOUR, NOON, ODD, write_epoch

os.environ.update(ETAPD_SOCKET=str(Path("no-daemon").resolve()), TZ="UTC")


def prof(*options, **more):
    return run("etap", "prof", "--db", "db", *options, **more)


def table(*options, key="symbol", value="samples"):
    return {row[key]: row[value] for row in rows("etap", "prof", "--db", "db", "--json", *options)}


write_epoch("202601011200", NOON, 100, {
    ("app", "a", 0, "main", "parse"): 5000, ("app", "a", 0, "main", "walk", "walk", "copy"): 3000,
    ("app", "", 0, "main", "parse", "copy"): 1900, ("app", "", 1, "steady"): 100}, lost=4)
write_epoch("202601011300", NOON + HOUR, 200, {
    ("app", "b", 0, "main", "parse"): 7000, ("app", "b", 0, "main", "walk", "walk", "copy"): 2880,
    ("app", "", 1, "steady"): 110, (ODD, ODD, 0, ODD): 10})

first = ["--epoch", "202601011200"]
equal(table(*first), {"parse": 5000, "copy": 4900, "steady": 100, "main": 0, "walk": 0})
equal(table(*first, value="total_samples"), {"parse": 6900, "copy": 4900, "steady": 100, "main": 9900, "walk": 3000})
equal(table(*first, value="cumulative_percent")["copy"], 99)
equal(table(*first, "--callers", "copy"), {"walk": 3000, "parse": 1900})
equal(table(*first, "--callees", "parse"), {"[itself]": 5000, "copy": 1900})
equal(table(*first, "--by", "LABEL", key="label"), {"a": 8000, None: 2000})
equal(table("--label", "b")["parse"], 7000)
equal(table(value="cpu_ns")["parse"], 85 * 10**9, "time at two rates")
assert re.search(r"10,000 samples, .* 4 lost, .* 1\.0% of stacks cut short", prof(*first).stderr)
for since in ("2026-01-01 13:30", " 2026-01-01T13:00:00Z\r", "202601011300"):
    equal(table("--since", since), table("--epoch", "Latest"), since)
equal(table("--process", "other", "--process", "/usr/bin/APP")["parse"], table("--process", "app")["parse"])
equal(table("--until", "2026-01-01 13:00"), table("--epoch", "previous"))
equal(table("--epochs", key="epoch"), {"202601011200": 10000, "202601011300": 10000})

marks = table("--diff", "previous", "latest", value="significant")
equal([marks[name] for name in ("parse", "copy", "steady")], [True, True, False])
equal(table("--diff", "a", "b", value="base_samples")["parse"], 5000)

for options, status, words in [(["--by", "colour"], 2, "function"), (["--since", "soon"], 2, "yesterday"),
                               (["--since", "2026-02-30"], 2, "2026-02-30"), (["--since", "26-01-02"], 2, "26-01-02"),
                               (["--since", "202602301200"], 2, "202602301200"), (["--since", "3M"], 2, "months"),
                               (["--epoch", "1999"], 1, "--epochs"), (["--list", "prase"], 1, "'parse'"),
                               (["--diff", "a"], 2, "two things"), (["--diff", "a", "c"], 1, "'c'"),
                               (["--db", "missing"], 1, "start etapd")]:
    assert words in prof(*options, status=status).stderr, options

for options in ([], ["--by", "process"], ["--by", "label"], ["--format", "folded"], ["--diff", "previous", "latest"]):
    assert not re.search("[\x1b\udcff]", prof(*options).stdout), options
folded = dict(line.rsplit(" ", 1) for line in prof("--format", "folded").stdout.splitlines())
equal((folded["app;main;walk;walk;copy"], folded["app;[cut short];steady"], len(folded)), ("5880", "210", 5))

# Every later release must read this database, which the first one wrote.
shutil.copytree(ROOT / "tests/fixtures/profile-1", "stored")
for name, wanted in json.loads(Path("stored/expected.json").read_text()).items():
    found = rows("etap", "prof", "--db", "stored", "--json", "--label", name)
    equal({row["symbol"]: row["samples"] for row in found if row["symbol"] in wanted}, wanted)
equal(table("--db", "stored", "--epochs", key="samples", value="lost"), {349: 14, 139: 0})
# That release printed these stacks. A debug file on this machine may name a bare offset by now.
now = prof("--db", "stored", "--format", "folded").stdout
for line in lzma.open("stored/expected.folded.xz", "rt"):
    assert re.search("(?m)^" + re.sub(r"[^;]*\\\+0x\w+", "[^;]+", re.escape(line.strip())) + "$", now), line

go = shutil.which("go") or glob("/usr/lib/go-*/bin/go")[0]
for database in "db", "stored":
    run("etap", "prof", "--db", database, "-o", "out.pb.gz")
    top = run(go, "tool", "pprof", "-top", "-nodefraction=0", "-sample_index=samples", "out.pb.gz").stdout
    theirs = {name: (int(flat), int(total)) for flat, total, name in
              re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(\w+)", top, re.M)}
    ours = rows("etap", "prof", "--db", database, "--json", "--inlines")
    assert f"of {ours[0]['all_samples']} total" in top, top
    for row in ours:
        if row["symbol"] in ("parse", "copy", "walk", "seventy", "inlined_loop"):
            equal(theirs[row["symbol"]], (row["samples"], row["total_samples"]), row["symbol"])

prof("-o", "flame.html")
page = Path("flame.html").read_text()
assert "<img" not in page and "http" not in page

# A label is its user's: another's of that name adds nothing to it.
for minute, uid, label in (0, 0, "nightly"), (1, 4321, "nightly"), (2, 4321, "shared"), (3, 4322, "shared"):
    write_epoch(f"20260101120{minute}", NOON, 100, {("app", label, 32, "main"): 10 + minute}, folder="users", label_uid=uid)
equal(table("--db", "users", "--label", "nightly"), {"main": 10})
equal(table("--db", "users", "--label", "nightly", "--label-user", "4321"), {"main": 11})
assert "--label-user" in prof("--db", "users", "--label", "shared", status=1).stderr
equal(table("--db", "users", "--by", "label", key="samples", value="label_uid"), {10: 0, 11: 4321, 12: 4321, 13: 4322})
assert "estimated from cycles" in prof("--db", "users").stderr and "estimated" not in prof().stderr

# Earlier encodings have no threads, and the first has no cgroups.
for database in "stored", "users":
    equal(set(table("--db", database, "--by", "thread", key="thread")), {None})
equal(table("--db", "stored", "--by", "container", key="container"), {"[not known]": 349 + 139})

write_epoch("202601011200", NOON, 100, {("app", "", 0, "main"): 580}, folder="merged", pid=0)
assert "580 samples may be of that pid" in prof("--db", "merged", "--pid", "7").stderr

# A bare offset comes with a hint, and following that gives its name.
Path("app.c").write_text("static void grind(void) { for (;;); }\nint main(void) { grind(); }\n")
os.mkdir("debug")
run("sh", "-c", "cc -Wl,--build-id=0xabcdef01 -o debug/app app.c && strip -o app debug/app")
offset = int(re.search(r"<grind> \(File Offset: (\w+)\)", run("objdump", "-dF", "debug/app").stdout)[1], 16)
write_epoch("202601011200", NOON, 100, {("app", "", 0, f"app+{offset:#x}"): 9}, folder="stripped",
            image=(bytes(Path("app").resolve()), b"abcdef01"))
assert re.search("app is stripped .*abcdef01.* --debug-dir", prof("--db", "stripped").stderr)
equal(table("--db", "stripped", "--debug-dir", "debug"), {"grind": 9})
assert "libcurl" not in run("ldd", shutil.which("etap")).stdout, "every start would load TLS libraries"

with sqlite3.connect("db/202601011300.db") as later:
    later.execute("PRAGMA user_version = 4")
assert "later ETAP" in prof().stderr
equal(table(), table(*first))
