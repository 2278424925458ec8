# SPDX-License-Identifier: MIT
"""The same as two-guests.py, on the files that one run of it left; their report; and databases that are old or damaged."""
import contextlib
import random
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

from _paths import why
from _two_guests import check, slowest
from browser import Browser
from etaptest import ROOT, SEED, equal, rows, run, scale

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


def damage(path):
    """Gives one in twenty of each verdict's numbers another value."""
    def other(match):
        return str(chance.choice([0, 1, 7, 2**31, 2**62, 2**63 - 1, -1, int(match[0]) // 2])) if chance.random() < 0.05 else match[0]

    with contextlib.closing(sqlite3.connect(path)) as store, store:
        for number, packed in store.execute("SELECT id, verdict FROM requests").fetchall():
            Path("verdict").write_text(re.sub(r'(?<=":)-?\d+', other, subprocess.check_output(["zstd", "-d"], input=packed).decode()))
            store.execute("UPDATE requests SET verdict = ? WHERE id = ?", (subprocess.check_output(["zstd", "-c", "verdict"]), number))


chance = random.Random(SEED)
for _ in range(scale(4, 200)):
    shutil.copytree(ROOT / "tests/fixtures/two-guests", "stored", dirs_exist_ok=True)
    damage("stored/web.db/requests.db")
    damage("stored/db.db/requests.db")
    rows("etap", "why", "--json", *web, *db)
    run("etap", "why", *web, *db)
    run("etap", "report", *web, *db)
