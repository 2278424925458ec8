# SPDX-License-Identifier: MIT
"""The harness hides no failure: not a skip that nobody expected, nor one in the middle of a pipeline."""
import sys
from pathlib import Path

from etaptest import ROOT, equal, run

sys.path.append(str(ROOT / "tests/runner"))
from execute import SKIPPED, Result  # noqa: E402
from tally import Tally  # noqa: E402

for name, fails in ("debug/ipc/remote", False), ("6.12/ipc/remote", True):
    tally = Tally()
    tally.add(Result("unit/map", 0, 0, ""))
    tally.add(Result(name, SKIPPED, 0, "no TUN devices"))
    equal(tally.close(), fails, f"the failure of a run that skips {name}")

Path("pipeline").write_text('. "$ROOT/tests/lib/test.sh"; (exit 3) | cat')
run("bash", "pipeline", status=3)
Path("printer").write_text('. "$ROOT/tests/lib/test.sh"; prints yes sh -c "echo yes; false"')
run("bash", "printer", status=1)
