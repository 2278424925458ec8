#!/bin/bash
# SPDX-License-Identifier: MIT
# A Go server, with a large heap and a collector that stops the world for all of its work.
# gc: the client hog sets off a collection. mutex: it computes under a mutex. sleep: the victim's own request sleeps.
# held: the hog sleeps under the mutex. load: the same, while two more connections are busy without it.
# truth: gc 200 shop:gc shop:(cpu|queued)
# truth: mutex 300 shop:(lock|queued|cpu):hog shop:(lock|queued|cpu)
# truth: sleep 400 shop:timer:(?!hog|wrk) -
# truth: held 400 shop:(lock|timer|queued):hog shop:(lock|timer|queued)
# truth: load 400 shop:(lock|timer|queued):hog shop:(lock|queued)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

GOGC=off GODEBUG=gcstoptheworld=1 "$APPS/shop" &
await get warm 8000/

measure() {
	[ "$variant" != load ] || load 8000/free 2
	case $variant in
	sleep) get victim 8000/sleep ;;
	load) behind_hog 8000/held 8000/ ;;
	*) behind_hog "8000/$variant" 8000/ ;;
	esac
}
record_variants
