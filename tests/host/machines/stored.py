# SPDX-License-Identifier: MIT
"""The same as two-guests.py, on the files that one run of it left; their report; and databases that cannot be joined."""
import re
import shutil
from pathlib import Path

from _paths import why
from _two_guests import check, slowest
from browser import Browser
from etaptest import ROOT, equal, rows, run

shutil.copytree(ROOT / "tests/fixtures/two-guests", "stored")
check(Path("stored"))

with Browser() as browser:
    for sources in (["stored/web.etap", "stored/db.etap"], ["--db", "stored/web.db", "--db", "stored/db.db"]):
        victim = slowest(why(*sources), "GET")
        page = f"{len(sources)}.html"
        run("etap", "report", "-o", page, *sources)
        browser.open(page)
        browser.value(f"location.hash = 'request={victim['request']}'")
        browser.wait(f"all('#path h3')[0].textContent.includes('Request {victim['request']} ')")
        bars = browser.texts("#path .fall tr")
        assert all(re.search(r"\b(web|db)\b|short steps", bar) for bar in bars), bars
        assert any(re.match(r"redis-server \(\d+\) on db: busy for redis-cli \(\d+\) on web", bar) for bar in bars), bars
        assert any(bar.startswith("web <-> db: on the wire") for bar in bars), bars
        assert any(row.startswith("web\tdb\ttcp 10.0.0.2:6379") for row in browser.texts("tr.link"))
        assert browser.value("JSON.parse(all('#facts')[0].textContent).length") < 600e9, "the page spans both clocks"

web, db = ["--db", "stored/web.db"], ["--db", "stored/db.db"]
victim = slowest(why(*web, *db), "GET")
equal({request["host"] for request in why("--server", "redis-server", "--client", "redis-cli", *web, *db)}, {"web"})
# The time asked for is the first machine's, an hour from the second's.
second = victim["wall_time"] // 10**9
times = [run("date", "-d", f"@{second + more}", "+%F %T").stdout.strip() for more in (-5, 60, 120)]
equal(slowest(why("--since", times[0], "--until", times[1], *web, *db), "GET")["culprit"], victim["culprit"])
equal(why("--since", times[2], *web, *db), [])

# A database of a release that kept neither host nor connections goes by its folder, and is still listed.
shutil.copytree(ROOT / "tests/fixtures/requests-1", "old")
equal(sum(request["host"] == "old" for request in why(*web, "--db", "old")), len(rows("etap", "why", "--json", "--db", "old")))
assert "Record next: 10.0.0.2" in run("etap", "why", *web, "--db", "old").stdout
assert "twice" in run("etap", "why", *web, "--db", "stored/../stored/web.db", status=2).stderr
assert "no requests in gone" in run("etap", "report", *web, "--db", "gone", status=1).stderr
