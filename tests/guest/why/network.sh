#!/bin/bash
# SPDX-License-Identifier: MIT
# A request has the time that its client felt, also when TCP holds it up.
# tags: core nodebug noarm64 bpftoo
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

capture network why-net backlog lostask lostreply window >"$OUT/truth"
