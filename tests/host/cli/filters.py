# SPDX-License-Identifier: MIT
"""--comm, --tid, exclusion in -e, -n, the times that ETAP prints, and a compressed file."""
import gzip
import os
import re
from pathlib import Path

from etaptest import ROOT, equal, rows, run
from synthetic import UNSIGNED, Recording

scene = Recording()
for number, name in enumerate(("app.one", "app.two", "other.three")):
    scene.event(2000 + number, name, [("n", 8, UNSIGNED)])
scene.thread(10, "server")
scene.thread(11, "worker", pid=10)
scene.thread(12, "child", parent=10)
scene.thread(20, "a-very-long-nam")
for step, tid in enumerate((10, 11, 12, 20) * 3):
    scene.add(step * 1000, tid, 2000 + step // 4, bytes(8))
path = scene.save("scene.etap")


def seen(key, *options):
    return sorted({row[key] for row in rows("etap", "dump", "--json", *options, path)})


equal(seen("tid", "--comm", "server"), [10, 11])
equal(seen("tid", "--comm", " WORKER\r\n"), [11])
equal(seen("tid", "--comm", "/usr/bin/a-very-long-name-indeed", "--process", "child"), [12, 20])
equal(seen("tid", "--tid", "10,20"), [10, 20])
equal(seen("tid", "-p", "10"), [10, 11, 12])
equal(seen("tid", "-p", "10", "--comm", "child", "--comm", "a-very-long-nam"), [12])
assert "no record is of a program called 'nobody'" in run("etap", "dump", "--comm", "nobody", path).stderr
equal(seen("event", "-e", "-app"), ["other.three"])
equal(seen("event", "-e", "app,!app:two"), ["app.one"])
equal(seen("event", "-e", "-*.t*"), ["app.one"])
assert "did you mean 'app'" in run("etap", "dump", "-e", "-apq", path).stderr
equal([(row["event"], row["count"]) for row in rows("etap", "stat", "--json", "--tid", 11, "-e", "-app", path)],
      [("other.three", 1)])
equal(len(rows("etap", "dump", "--json", "-n", 5, path)), 5)
for command in "dump", "stat":
    equal(rows("etap", command, "--json", "-n", 0, path), rows("etap", command, "--json", path), f"{command} -n 0")
equal(len(rows("etap", "dump", "--json", "-qn3", path)), 3)
for options in ["-n"], ["-qn"], ["-nq"], ["-ne", "app"], ["-n", "-e", "-net"]:
    assert "for the kernel's buffers" in run("etap", "dump", *options, path, status=2).stderr, options

# Each time that a command prints of a record selects that record.
real = ROOT / "tests/fixtures/format-1.etap"
os.environ["TZ"] = "NST3:30"
record = rows("etap", "dump", "--json", "-e", "task.exec", real)[1]
printed = [str(record["time"]),
           run("etap", "dump", "-e", "task.exec", real).stdout.splitlines()[1].split()[0],
           re.search(r"\d{4}-\d\d-\d\d.[\d:.]+", run("etap", "dump", "--wall", "-e", "task.exec", real).stdout.splitlines()[1])[0]]
for text in printed:
    for first, last in ("--from", "--to"), ("--since", "--until"):
        equal(rows("etap", "dump", "--json", first, text, last, text, real), [record], f"the record at {text}")
for options in [], ["--raw-timestamps"]:
    text = next(line for line in run("etap", "spy", *options, real).stdout.splitlines() if " adopt " in line).split()[0]
    equal(rows("etap", "dump", "--json", "-e", "ipc.adopt", "--from", text, real), rows("etap", "dump", "--json", "-e", "ipc.adopt", real))
    equal(rows("etap", "dump", "--json", "-e", "ipc.adopt", "--to", f"{float(text) - 1:.2f}", real), [], f"what is before {text}")
date = rows("etap", "info", "--json", real)[0]["date"]
equal(rows("etap", "prof", "--json", "--from", date, real), rows("etap", "prof", "--json", real))
equal(rows("etap", "prof", "--json", "--until", date, real), [])

Path("scene.etap.gz").write_bytes(gzip.compress(Path(path).read_bytes()))
Path("scene.etap.zst").write_bytes(b"\x28\xb5\x2f\xfd" + bytes(20))
for command in "dump", "why", "info", "prof", "report":
    assert "`gzip -d`" in run("etap", command, "scene.etap.gz", status=1).stderr, command
assert "`zstd -d`" in run("etap", "dump", "scene.etap.zst", status=1).stderr
