#!/bin/bash
# SPDX-License-Identifier: MIT
# A stripped program, a crowd that wakes at once, a thread that never resumes, and no stacks at all.
# tags: nodebug bpftoo
# shellcheck source=tests/guest/stacks/_lib.sh
. "$ROOT/tests/guest/stacks/_lib.sh"
hung=

strip -o stripped "$(command -v known-waits)"
recorder=$(etap record -q --background -o "$OUT/all.etap" 2>"$OUT/warnings")
./stripped >/dev/null
known-waits crowd >/dev/null
start_hung
kill "$recorder"
wait_for test ! -e "/proc/$recorder/exe"
is_asleep "$hung"
echo "$hung" >"$OUT/hung"

etap why --no-stacks -- sleep 0.1 >/dev/null
mv trace.etap "$OUT/none.etap"
