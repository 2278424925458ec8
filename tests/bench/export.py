# SPDX-License-Identifier: MIT
"""Speed and memory of the exports and of spy, natively, on export.sh's recording played again and again."""
import subprocess
import tempfile
from pathlib import Path

from etaptest import BUILD, OUT, row, run

MILLION = 1000000


def measure(*command):
    """CPU seconds and peak MiB, by GNU time: a child of Python would inherit its peak."""
    user, system, peak = run("/usr/bin/time", "-f%U %S %M", *command).stderr.split()[-3:]
    return float(user) + float(system), int(peak) / 1024


script = ("perf", "script", "-f", "-i", OUT / "sched.perf")
# The peer's start-up is left out, and ours is not.
peer = (min(measure(*script)[0] for _ in range(3)) - min(measure(*script, "--header-only")[0] for _ in range(3))
        ) * 1e9 / run(*script).stdout.count("sched:")

for millions in 10, 100:
    with tempfile.TemporaryDirectory() as folder:
        long = Path(folder, "long.etap")
        with open(long, "wb") as file:
            subprocess.run([BUILD / "tests/bench/stream-repeat", OUT / "redis.etap", str(millions * MILLION)],
                           stdout=file, check=True)
        jobs = {"export to Perfetto": ("export", "-f", "perfetto", "-o", Path(folder, "out") if millions == 10 else "/dev/null"),
                "export to CTF": ("export", "-f", "ctf", "-o", Path(folder, "ctf"))}
        if millions == 10:
            jobs |= {"etap spy": ("spy", "--mach-msg", "user", "-o", "/dev/null"), "etap report": ("report", "-o", "/dev/null")}
        for name, command in jobs.items():
            seconds, peak = measure("etap", *command, long)
            work, export = f"{name}, {millions} million records", command[0] == "export"
            row(work, "ns a record", f"{seconds / millions * 1000:.0f}", "perf script", f"{peer:.0f}",
                "<=500" if export else "")
            row(work, "MiB", f"{peak:.1f}", target="<=128" if export else "")
