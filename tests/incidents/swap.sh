#!/bin/bash
# SPDX-License-Identifier: MIT
# The pages that the victim's request reads have been swapped out to a slow disk.
# truth: disk 300 gunicorn:memory gunicorn:(fault|disk)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

mkswap -q /dev/vda
swapon /dev/vda
start_gunicorn
confine swapped "${workers[@]}"
get warm 8000/keep/1
# Reading the rest back would take minutes.
trap 'kill -KILL "${workers[@]}" $(jobs -p); wait; swapoff /dev/vda' EXIT

before() {
	get warm 8000/page-out
	nap 1
	# The written pages are still cached. This fails, as there is less to reclaim.
	set_limit swapped memory.reclaim 8M 2>/dev/null || true
}

measure() {
	get victim 8000/read-kept
}
record_variants
