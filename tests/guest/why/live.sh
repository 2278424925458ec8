#!/bin/bash
# SPDX-License-Identifier: MIT
# etap why --over explains a slow request while it runs on, and saves a window that says the same.
# tags: nodebug
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

SUDO_UID=1234 SUDO_GID=5678 etap why --over 200ms --json --save "$OUT/windows" >"$OUT/live.json" 2>log &
watcher=$!
wait_for grep -q watching log
why-plant timer
wait_for grep -q s-timer "$OUT/live.json"
kill $watcher
wait $watcher
equal "$(stat -c %u:%g "$OUT/windows" "$OUT"/windows/* | uniq)" 1234:5678 "the owner of what was saved under sudo"
