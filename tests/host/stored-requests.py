# SPDX-License-Identifier: MIT
"""A stored requests.db of version 1 opens whole, and is filtered.

In it, three psql sessions waited 0.8 s for rows that batch-job held while it slept. Five seconds
later, a GET waited behind another client's DEBUG SLEEP.
"""
import os
import shutil

from etaptest import ROOT, equal, rows, run

os.environ.update(TZ="UTC", ETAPD_SOCKET="no-daemon")
shutil.copytree(ROOT / "tests/fixtures/requests-1", "db")


def operations(*options):
    return sorted(request["operation"].split()[0] for request in rows("etap", "why", "--db", "db", "--json", *options))


equal(operations(), ["DEBUG", "GET", "SELECT", "UPDATE", "UPDATE", "UPDATE"])
equal(operations("--client", "PSQL"), ["UPDATE"] * 3)
equal(operations("--server", "redis-server", "--over", "450ms"), ["DEBUG"])
equal(operations("--since", "2026-12-31 11:36:30"), ["DEBUG", "GET"])
text = run("etap", "why", "--db", "db").stdout
for words in ("3 victims of postgres tcp :5432", "slept in pg_sleep for batch-job", "XactLockTableWait < heap_update", "\n2 incidents\n",
              " 6,004 "):
    assert words in text, text
assert "SELECT pg_sleep(?)" in run("etap", "report", "--db", "db", "-o", "-").stdout

os.truncate("db/requests.db", 6000)
assert "damaged" in run("etap", "why", "--db", "db", status=1).stderr
