#!/bin/bash
# SPDX-License-Identifier: MIT
# Node's event loop computes for 700 ms for the client hog, while the victim waits.
# load: four more connections are busy meanwhile. timer: the victim's own answer is on a timer, under that load.
# truth: quiet 300 node:(queued|cpu):hog node:(queued|cpu)
# truth: load 300 node:(queued|cpu):hog node:(queued|cpu)
# truth: timer 400 node:timer -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

node "$ROOT/tests/incidents/apps/shop.js" &
await get warm 8000/
get warm 8000/ 60

measure() {
	[ "$variant" = quiet ] || load 8000/ 4
	if [ "$variant" = timer ]; then
		get victim 8000/sleep
	else
		behind_hog 8000/compute 8000/
	fi
}
record_variants
