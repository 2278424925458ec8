# SPDX-License-Identifier: MIT
"""How soon a window of a recording of 100 million records is answered, with its index and without."""
import subprocess
import tempfile
import time
from pathlib import Path

from etaptest import BUILD, row, rows


def seconds(*command):
    start = time.monotonic()
    printed = subprocess.run([str(word) for word in command], check=True, capture_output=True).stdout
    assert printed, command
    return f"{time.monotonic() - start:.2f}"


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "story.etap")
    with open(path, "wb") as file:
        subprocess.run([BUILD / "tests/bench/why-story", "100000000"], stdout=file, check=True)
    info = rows("etap", "info", "--json", path)[0]
    length = (info["end"] - info["start"]) / 1e9
    middle = ["--from", f"+{length / 2:.3f}s", "--to", f"+{length / 2 + 1:.3f}s"]
    end = ["--from", f"+{length - 1:.3f}s"]
    jobs = [(f"etap {tool} of {name}", ["etap", tool, *window, path])
            for tool in ("dump", "why") for name, window in (("the middle second", middle), ("the last second", end))]
    ours = [seconds(*command) for _, command in jobs]
    # Without its last byte, a file has no index.
    with open(path, "r+b") as file:
        file.truncate(path.stat().st_size - 1)
    for (name, command), figure in zip(jobs, ours):
        row(name, "s", figure, "no index", seconds(*command), "<=1")
