# SPDX-License-Identifier: MIT
import gzip
import sqlite3
import subprocess
from pathlib import Path

from _replayed import check, unpacked
from etaptest import OUT, run

check("all")


def outputs(recording):
    yield "the file", unpacked(recording)
    for command in "dump", "dump --json", "why", "why --json", "spy", "stat", "info":
        yield command, run("etap", *command.split(), recording).stdout.encode(errors="replace")
    for command, name in ("report", "a.html"), ("export", "a.pftrace"), ("export", "a.json"):
        path = Path(recording.stem + name)
        run("etap", command, "-o", path, recording)
        data = path.read_bytes()
        yield name, gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def outputs_of_daemon(database):
    rows = sqlite3.connect(database / "requests.db").execute("SELECT verdict FROM requests UNION SELECT services FROM counts")
    stored = subprocess.run(["zstd", "-d"], input=b"".join(row for row, in rows), capture_output=True, check=True).stdout
    assert b'"protocol":"postgresql"' in stored
    yield "the database", stored
    yield "its report", run("etap", "report", "--db", database, "-o", "-").stdout.encode()
    for path in *database.glob("windows/*"), *OUT.glob("spans/*"), OUT / "metrics":
        yield path.name, unpacked(path) if path.suffix else path.read_bytes()


for what, data in *outputs(OUT / "all.etap"), *outputs_of_daemon(OUT / "db"):
    # The guest has no other secret than the name of this test.
    assert b"secret" not in data.lower().replace(b"secrets", b""), f"{what} has a secret"
# The same search does find an operation.
assert b"UPDATE acct SET v = v + ? WHERE id = ?" in unpacked(OUT / "all.etap")
