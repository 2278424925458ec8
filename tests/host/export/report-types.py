# SPDX-License-Identifier: MIT
"""The pages' scripts agree with the types in their comments, by TypeScript's strict rules."""
from pathlib import Path

from etaptest import ROOT, run

done = run("tsc", "--project", ROOT / "tools/export", "--listFiles", status=None)
assert not done.returncode, done.stdout
scripts = {path.resolve() for path in ROOT.glob("tools/**/*.js")}
assert scripts and scripts <= {Path(line).resolve() for line in done.stdout.splitlines()}, done.stdout
