# SPDX-License-Identifier: MIT
"""Judges the database that the packaged etapd wrote."""
import sqlite3

from etaptest import OUT, ROOT, equal, rows, run

PROF = ["etap", "prof", "--db", OUT / "db"]


def totals(*options):
    return {row["symbol"]: row["total_samples"] for row in rows(*PROF, "--json", *options)}


assert totals("--label", "job")["brief"] > 5
contained = totals("--process", "contained")
assert contained["JS:<b>jitted</b>; \033[31m"] > 20, contained
assert "replaced" not in contained
assert not [name for name in contained if name.startswith("contained+0x")], "the container's debug file was not read"
assert {"_start", "main", "spend"} & set(contained), contained
assert "\033" not in run(*PROF).stdout

# The old epoch's slices were merged into one of today's format, and hold the same stacks.
equal(sqlite3.connect(OUT / "db/202612250711.db").execute("SELECT encoding, lost FROM slices").fetchall(), [(3, 14)])
migrated, stored = (sorted(run(*PROF, "--db", folder, "--epoch", "202612250711", "--format", "folded").stdout.splitlines())
                    for folder in (OUT / "db", ROOT / "tests/fixtures/profile-1"))
equal(migrated, stored)
