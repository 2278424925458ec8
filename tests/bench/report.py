# SPDX-License-Identifier: MIT
"""The size of a report of a million requests, and the time to write it, to open it in Chromium and to use it."""
import subprocess
import tempfile
import time
from pathlib import Path

from _export import measure
from browser import Browser
from etaptest import BUILD, row

RECORDS_FOR_A_MILLION = 8_503_000


def seconds_of(browser, action):
    """Until its result is on the screen."""
    began = time.monotonic()
    action()
    browser.settle()
    return f"{time.monotonic() - began:.2f}"


for millions in 1, 3:
    with tempfile.TemporaryDirectory() as folder, Browser() as browser:
        recording, page = Path(folder, "story.etap"), Path(folder, "story.html")
        with open(recording, "wb") as file:
            subprocess.run([BUILD / "tests/bench/why-story", str(millions * RECORDS_FOR_A_MILLION)], stdout=file, check=True)
        seconds, peak = measure("etap", "report", "-o", page, recording)
        summary, _ = measure("etap", "why", recording)
        opening = seconds_of(browser, lambda: browser.open(page))
        work = f"etap report, {browser.texts('#found')[0]}"
        row(f"{work}: write", "s", f"{seconds:.1f}", "etap why", f"{summary:.1f}")
        row(f"{work}: write", "MiB", f"{peak:.0f}", target="<=512")
        row(f"{work}: the page", "MB", f"{page.stat().st_size / 1e6:.1f}", target="<=25")
        row(f"{work}: open", "s", opening, target="<=3")
        left, top, width, height = browser.box("#plot")
        for name, action in {
                "sort": lambda: browser.click("#request-table th button", "Start"),
                "pick half": lambda: browser.drag((left + 1, top + 1), (left + width / 2, top + height - 1)),
                "filter": lambda: browser.click("#kind-table a")}.items():
            row(f"{work}: {name}", "s", seconds_of(browser, action), target="<=0.5")
