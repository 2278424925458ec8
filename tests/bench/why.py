# SPDX-License-Identifier: MIT
"""The time and memory that etap why takes, beside only decompressing the recording."""
import subprocess
import tempfile
from pathlib import Path

from etaptest import BUILD, row, run

STORY = BUILD / "tests/bench/why-story"


def cost(*command, stdin=None):
    """CPU seconds and peak MiB."""
    timed = subprocess.run(["/usr/bin/time", "-f%U %S %M", *map(str, command)], stdin=stdin, check=True,
                           stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    user, system, peak = timed.stderr.split()[-3:]
    return float(user) + float(system), int(peak) / 1024


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "story.etap")
    with open(path, "wb") as file:
        subprocess.run([STORY, "10000000"], stdout=file, check=True)
    with open(path, "rb") as file:
        unpack, _ = cost(STORY, stdin=file)
    assert "which slept on a timer" in run("etap", "why", "--slowest", "1", path).stdout
    seconds, peak = cost("etap", "why", path)
    row("etap why, 10 million records", "s", f"{seconds:.2f}", "decompressing", f"{unpack:.2f}",
        f"<={10 * unpack + 5:.1f}")
    row("etap why, 10 million records", "MiB", f"{peak:.0f}", target="<=512")
    every, peak = cost("etap", "why", "--json", path)
    row("the same with every request as JSON", "s", f"{every:.2f}", "as text", f"{seconds:.2f}",
        f"<={2 * seconds:.1f}")
    row("the same with every request as JSON", "MiB", f"{peak:.0f}", target="<=512")

with subprocess.Popen([STORY, "100000000"], stdout=subprocess.PIPE) as writer:
    longer, peak = cost("etap", "why", "-", stdin=writer.stdout)
row("etap why, 100 million records", "times as long", f"{longer / seconds:.1f}", target="<=12")
row("etap why, 100 million records", "MiB", f"{peak:.0f}", target="<=512")
