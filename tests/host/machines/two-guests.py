# SPDX-License-Identifier: MIT
"""Two real guests, which take turns: a client on one waits behind a hog in Redis on the other."""
# tags: full
# timeout: 900
from _two_guests import check
from etaptest import OUT, ROOT, run

SCENE = ROOT / "tests/host/machines/_two-guests.sh"
run(ROOT / "tests/vm/guest", "--mem", "1G", "--timeout", 800, "--share", OUT, "--peer", f"{SCENE} db {OUT}", f"{SCENE} web {OUT}")
check(OUT)
