# SPDX-License-Identifier: MIT
"""Speed and memory of the exports, spy and the report, on a recording played again and again."""
import subprocess
import tempfile
from pathlib import Path

from etaptest import BUILD, row, run


def measure(*command):
    """CPU seconds and peak MiB, by GNU time: a child of Python would inherit its peak."""
    user, system, peak = run("/usr/bin/time", "-f%U %S %M", *command).stderr.split()[-3:]
    return float(user) + float(system), int(peak) / 1024


def export_rows(recording, millions, perf_script_ns):
    with tempfile.TemporaryDirectory() as folder:
        long = Path(folder, "long.etap")
        with open(long, "wb") as file:
            subprocess.run([BUILD / "tests/bench/stream-repeat", recording, f"{millions}000000"], stdout=file,
                           check=True)
        jobs = {"export to Perfetto": ("export", "-f", "perfetto", "-o", "/dev/null"),
                "export to CTF": ("export", "-f", "ctf", "-o", Path(folder, "ctf"))}
        if millions <= 10:
            jobs["export to Perfetto"] = ("export", "-o", Path(folder, "out.pftrace"))
            jobs["etap spy"] = ("spy", "--mach-msg", "user", "-o", "/dev/null")
            jobs["etap report"] = ("report", "-o", "/dev/null")
        for name, command in jobs.items():
            seconds, peak = measure("etap", *command, long)
            work, export = f"{name}, {millions} million records", command[0] == "export"
            row(work, "ns a record", f"{seconds / millions * 1000:.0f}", "perf script", f"{perf_script_ns:.0f}",
                "<=500" if export else "")
            row(work, "MiB", f"{peak:.1f}", target="<=128" if export else "")
