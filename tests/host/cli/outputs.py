# SPDX-License-Identifier: MIT
"""Outputs are as private as their inputs, replace nothing precious, and hold no command line."""
import fcntl
import os
import shutil
from pathlib import Path

from etaptest import ROOT, equal, run

os.umask(0o022)
shutil.copy(ROOT / "tests/fixtures/format-1.etap", "in.etap")
shutil.copytree(ROOT / "tests/fixtures/profile-1", "db")
shutil.copy("/bin/true", "program")
WRITERS = {
    "out.html": ("report",), "out.pftrace": ("export",), "out.json": ("export",), "out.ctf": ("export",),
    "out.txt": ("spy", "--mach-msg", "all"), "flame.html": ("prof",), "out.folded": ("prof",),
}


def files(path):
    return [path, *path.iterdir()] if path.is_dir() else [path]


def open_to_others(name):
    return {bool(path.stat().st_mode & 0o077) for path in files(Path(name))}


# The second round replaces files that everybody could read.
for mode in 0o644, 0o640:
    os.chmod("in.etap", mode)
    for name, command in WRITERS.items():
        run("etap", *command, "-o", name, "in.etap")
        equal(open_to_others(name), {mode == 0o644}, f"whether {name} of a recording with mode {mode:o} is open")
        for path in filter(Path.is_file, files(Path(name))):
            assert b"redis-cli ping" not in path.read_bytes(), f"{path} holds the recorder's command line"
run("etap", "prof", "--db", "db", "-o", "db.html")
equal(open_to_others("db.html"), {False})

epoch = "db/202612250711.db"
os.link("in.etap", "linked")
os.symlink(epoch, "pointer")
shutil.copy("in.etap", "other.etap")
Path("busy").write_text("somebody's")
before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
with open("busy") as busy, open("in.etap") as recording:
    fcntl.flock(busy, fcntl.LOCK_EX)
    for command in (
        ("prof", "--db", "db", "-o", epoch), ("prof", "--db", "db", "-o", "pointer"), ("prof", "--db", "db", "-o", f"{epoch}-wal"),
        ("prof", "--db", "db", "-o", "db/202701010000.db"), ("report", "-o", epoch, "in.etap"), ("report", "-o", "linked", "-"),
        ("prof", "--diff", "in.etap", "other.etap", "-o", "other.etap"), ("spy", "-o", "other.etap", "in.etap"),
        ("export", "-f", "otlp", "-o", "program", "in.etap"), ("report", "-o", "busy", "in.etap"),
    ):
        recording.seek(0)
        done = run("etap", *command, status=None, stdin=recording)
        assert done.returncode and "choose another name" in done.stderr, (command, done.stderr)
        assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before, command
