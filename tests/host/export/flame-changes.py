# SPDX-License-Identifier: MIT
"""etap prof --diff as folded stacks, and as a flame graph in Chromium."""
import os

from browser import Browser
from etaptest import equal, run
from profiles import HOUR, NOON, ODD, write_epoch

os.environ["ETAPD_SOCKET"] = os.path.abspath("no-daemon")
PROF = ["etap", "prof", "--db", "db", "--diff", "previous", "latest"]

# The second has twice the samples, and numbers its names in another order.
write_epoch("202601011200", NOON, 100, {("app", "", 0, "main", "gone"): 300, ("app", "", 0, "main", "grown"): 200,
                                        ("app", "", 0, "main", "steady"): 500})
write_epoch("202601011300", NOON + HOUR, 100, {("app", "", 0, "main", "steady"): 1010, ("app", "", 0, "main", ODD): 290,
                                               ("app", "", 0, "main", "grown"): 700})

lines = run(*PROF, "--format", "folded").stdout.splitlines()
equal(lines[1:], ["app;main;gone 300 0", "app;main;grown 200 700", "app;main;steady 500 1010"])
assert lines[0].endswith(" 0 290"), lines
assert "-diff_base" in run(*PROF, "-o", "out.pprof", status=2).stderr

run(*PROF, "-o", "changes.html")
with Browser() as browser:
    browser.open("changes.html")
    cells = {name: (colour, float(width.rstrip("%")), title) for name, colour, width, title in browser.value(
        "all('.flame-plot div').map(e => [e.textContent, getComputedStyle(e).backgroundColor, e.style.width, e.title])")}
    equal(browser.value("all('img').length"), 0)

for name, redder, width in [("gone", -1, 15), ("grown", 1, 27.5), ("steady", 0, 50.25), ("main", 0, 100)]:
    red, _, blue = map(int, cells[name][0].strip("rgb()").split(","))
    equal(((red > blue) - (red < blue), round(cells[name][1], 2)), (redder, width), name)
assert "A: 200 samples, 20.00%; B: 700 samples, 35.00%" in cells["grown"][2], cells["grown"]
