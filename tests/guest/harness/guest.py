# SPDX-License-Identifier: MIT
"""The guest ran the kernel that was asked for, and its files reach the host."""
from pathlib import Path

from etaptest import KERNEL, OUT, ROOT, equal, run

kernel = Path(run(ROOT / "tests/vm/kernel", KERNEL).stdout.strip())
equal((OUT / "release").read_text(), (kernel / "release").read_text())
