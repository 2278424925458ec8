# SPDX-License-Identifier: MIT
"""The memory of a reader that pairs positions: it follows the open channels, and not the messages."""
import subprocess

from etaptest import BUILD, equal, row

STORY = BUILD / "tests/bench/position-story"


def peak_kib(channels, messages):
    with subprocess.Popen([STORY, str(channels), str(messages)], stdout=subprocess.PIPE) as writer:
        timed = subprocess.run(["/usr/bin/time", "-f%M", STORY], stdin=writer.stdout, check=True,
                               capture_output=True, text=True)
    equal(int(timed.stdout), messages, "the number of pairs")
    return int(timed.stderr.split()[-1])


few, many = peak_kib(1000, 1_000_000), peak_kib(1000, 10_000_000)
row("pairing 1 million messages, 1,000 connections open", "MiB", f"{few / 1024:.1f}")
row("pairing 10 million messages, 1,000 connections open", "MiB", f"{many / 1024:.1f}",
    target=f"<={1.2 * few / 1024:.1f}")
row("each further open connection, with its name", "bytes", (peak_kib(201_000, 402_000) - few) * 1024 // 200_000)
