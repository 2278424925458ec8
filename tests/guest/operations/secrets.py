# SPDX-License-Identifier: MIT
import gzip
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


for what, data in outputs(OUT / "all.etap"):
    # The guest has no other secret than the name of this test.
    assert b"secret" not in data.lower().replace(b"secrets", b""), f"{what} has a secret"
# The same search does find an operation.
assert b"UPDATE acct SET v = v + ? WHERE id = ?" in unpacked(OUT / "all.etap")
