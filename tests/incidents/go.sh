#!/bin/bash
# SPDX-License-Identifier: MIT
# A Go server, with a large heap and a collector that stops the world for all of its work.
# gc: the client hog sets off a collection. mutex: it computes under a mutex. sleep: the victim's own request sleeps.
# truth: gc 200 shop:gc shop:(cpu|queued)
# truth: mutex 300 shop:(lock|queued|cpu):hog shop:(lock|queued|cpu)
# truth: sleep 400 shop:timer -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

GOGC=off GODEBUG=gcstoptheworld=1 "$APPS/shop" &
await get warm 8000/

measure() {
	if [ "$variant" = sleep ]; then
		get victim 8000/sleep
	else
		behind_hog "8000/$variant" 8000/
	fi
}
record_variants
