# SPDX-License-Identifier: MIT
"""Sizes of the recordings that readers.sh made, and the speed and memory of reading them natively."""
import os
import subprocess
import tempfile
from pathlib import Path

from _export import export_rows
from etaptest import BUILD, OUT, row, rows, run

REPEAT = BUILD / "tests/bench/stream-repeat"


def usage(*command):
    child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                             stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    assert status == 0, command
    return used


def seconds(*command):
    """CPU time, the least of three runs."""
    return min(used.ru_utime + used.ru_stime for used in (usage(*command) for _ in range(3)))


def records(path):
    return rows("etap", "info", "--json", path)[0]["records"]


def repeat(source, count, path):
    with open(path, "wb") as file:
        subprocess.run([REPEAT, source, str(count)], stdout=file, check=True)
    return path


def lines(*command):
    return sum("sched_" in line for line in run(*command).stdout.splitlines())


for name in "redis", "pgbench":
    path = OUT / f"{name}.etap"
    row(f"on disk, default recording of {name}", "bytes a record", f"{path.stat().st_size / records(path):.2f}",
        target="<=5")

sched, dat, perf = OUT / "sched.etap", OUT / "sched.dat", OUT / "sched.perf"
report, script = ("trace-cmd", "report", "-i", dat), ("perf", "script", "-f", "-i", perf)
ours = seconds("etapdump", sched) / records(sched) * 1e9
for name, command, path, start in (("trace-cmd", report, dat, ("--stat",)), ("perf", script, perf, ("--header-only",))):
    if not path.exists():
        row("printing switches and wakings as text", "ns a record", f"{ours:.0f}", name, "did not record")
        continue
    count = lines(*command)
    row("on disk, switches and wakings", "bytes a record", f"{sched.stat().st_size / records(sched):.2f}", name,
        f"{path.stat().st_size / count:.1f}")
    # The peers' start-up is left out, and ours is not.
    theirs = (seconds(*command) - seconds(*command, *start)) / count * 1e9
    row("printing them as text", "ns a record", f"{ours:.0f}", " ".join(command[:2]), f"{theirs:.0f}", ">=5x")

with tempfile.TemporaryDirectory() as folder:
    count = 1000000
    long = repeat(OUT / "redis.etap", count, Path(folder, "long.etap"))
    run("etap", "export", "--format", "ctf", "-o", Path(folder, "ctf"), long)
    row("reading Redis's records", "ns a record", f"{seconds('etap', 'info', long) / count * 1e9:.1f}", "babeltrace2",
        f"{seconds('babeltrace2', '-o', 'dummy', Path(folder, 'ctf')) / count * 1e9:.0f}", ">=10x")

for count in 10, 100:
    with subprocess.Popen([REPEAT, OUT / "redis.etap", str(count * 1000000)], stdout=subprocess.PIPE) as writer:
        # GNU time, as a child of Python would inherit its peak.
        peak = run("/usr/bin/time", "-f%M", "etapdump", "-q", "-e", "task", "-", stdin=writer.stdout).stderr.split()[-1]
    row(f"reading {count} million records", "MiB", f"{int(peak) / 1024:.1f}", target="<=64")

perf_script = (seconds(*script) - seconds(*script, "--header-only")) / lines(*script) * 1e9
for count in 10, 100:
    export_rows(OUT / "redis.etap", count, perf_script)
