#!/bin/bash
# SPDX-License-Identifier: MIT
# A server of one thread does all its I/O through io_uring.
# cpu: it computes for the client hog while the victim waits. timer: it delays the victim's answer.
# truth: cpu 300 ringd:(queued|cpu):hog ringd:
# truth: timer 400 ringd:timer -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

"$APPS/ringd" &
await get warm 8000/

measure() {
	if [ "$variant" = cpu ]; then
		behind_hog 8000/compute 8000/
	else
		get victim 8000/sleep
	fi
}
record_variants
