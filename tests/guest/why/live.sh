#!/bin/bash
# SPDX-License-Identifier: MIT
# etap why --over explains a slow request while it runs on, and saves a window that says the same.
# tags: nodebug
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

etap why --over 200ms --json --save "$OUT/windows" >"$OUT/live.json" 2>log &
watcher=$!
wait_for grep -q watching log
why-plant timer
wait_for grep -q s-timer "$OUT/live.json"
kill $watcher
wait $watcher
