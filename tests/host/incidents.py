# SPDX-License-Identifier: MIT
"""etap why is right about each stored recording of an incident on a real server."""
from etaptest import ROOT, equal, run

FOLDER = ROOT / "tests/incidents"

*lines, _ = run(FOLDER / "score", FOLDER / "recorded").stdout.splitlines()
graded = [line.split()[0] for line in lines]
assert graded
equal(sorted(graded), sorted(path.stem for path in FOLDER.glob("recorded/*.etap")), "the recordings that have a truth")
equal([line for line in lines if line.split()[1] != "right"], [], "the answers that are not right")
