#!/bin/bash
# SPDX-License-Identifier: MIT
# A Ruby server has a thread for each connection, and the client hog comes first.
# interpreter: the hog computes, and the victim's thread gets the interpreter's lock only now and then.
# mutex: the hog sleeps under a Mutex that the victim needs.
# truth: interpreter 200 .*:(lock|cpu):hog .*:(lock|cpu|queued)
# truth: mutex 400 .*:(lock|timer):hog .*:(lock|timer)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

ruby --disable-gems "$ROOT/tests/incidents/apps/shop.rb" &
await get warm 8000/
get warm 8000/ 4

measure() {
	if [ "$variant" = interpreter ]; then
		behind_hog 8000/compute 8000/yield
	else
		behind_hog 8000/exclusive 8000/
	fi
}
record_variants
