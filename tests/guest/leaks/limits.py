# SPDX-License-Identifier: MIT
"""Each child that the library did not get into is named, with the reason."""
from etaptest import OUT, equal, run

warnings = run("etap", "leaks", OUT / "children.etap").stderr
for wanted in ("leaky_static: it is statically linked", "leaky32: it is a 32-bit program",
               "/bin/true: perhaps LD_PRELOAD was cleared"):
    assert wanted in warnings, warnings
equal(warnings.count("cannot get into"), 3)
