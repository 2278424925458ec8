#!/bin/bash
# SPDX-License-Identifier: MIT
# Positions alone pair every kind of channel rightly: the test "pairs", with no voucher anywhere.
# tags: core also6.1
# timeout: 300
export NUMBERS_AS_PROBES=1
count=$(scale 100 100000 60)
scale() { echo "$count"; }
# shellcheck source=tests/guest/ipc/_positions.sh
. "$ROOT/tests/guest/ipc/_positions.sh" pairs
