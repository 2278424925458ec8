# SPDX-License-Identifier: MIT
"""The same as two-guests.py, on the files that one run of it left; and databases that cannot be joined."""
import shutil
from pathlib import Path

from _paths import why
from _two_guests import check, slowest
from etaptest import ROOT, equal, rows, run

shutil.copytree(ROOT / "tests/fixtures/two-guests", "stored")
check(Path("stored"))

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
