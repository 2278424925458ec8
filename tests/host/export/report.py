# SPDX-License-Identifier: MIT
"""In Chromium, the report shows a known recording, and the names in it stay text."""
from _scene import latency, scene
from etaptest import equal, run
from synthetic import SHOWN
from viewers import Page

run("etap", "report", scene())
page = Page("scene.html")
equal(page.texts("h2"), ["Slowest requests", "Who talks to whom", "Locks", "CPU profile"])
assert page.texts("summary")[0].startswith(f"{latency() / 1000:.2f} us client (10) -> {SHOWN} (20)"), page.texts("summary")
equal([row.split("\t")[:5] for row in page.texts("pair")],
      [["client", SHOWN, "unix-stream", "1", "10 B"], [SHOWN, "client", "unix-stream", "1", "1 B"]])
assert page.texts("warning")[0].startswith("80 records were lost")
equal({text for text in page.texts("i")}, {""}, "text in italics, which only a name's markup would make")
assert not [each for each in page.elements if "src" in each or each.get("href", "#")[0] != "#"]
steps = [row.split("\t")[1].split() for row in page.texts("fall")[0].splitlines() if "\t" in row]
assert ["500", "ns"] in steps, f"the wait for the disk is not among {steps}"

run("etap", "report", "--from", "+4us", "-o", "later.html", "scene.etap")
assert 'class="request"' not in open("later.html", encoding="utf-8").read()
