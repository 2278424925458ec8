#!/bin/bash
# SPDX-License-Identifier: MIT
# The JDK's HTTP server has a pool of four threads, and the client hog comes first.
# lock, park: the hog computes in a synchronized block, or under a ReentrantLock, that the victim needs.
# gc: the hog sets off a full collection. sleep: the victim's own request sleeps.
# load: as lock, while four more connections want the same monitor.
# truth: lock 400 pool-1-thread-.:(lock|cpu):hog pool-1-thread-.:(lock|cpu)
# truth: park 400 pool-1-thread-.:lock:hog pool-1-thread-.:(lock|cpu)
# truth: gc 100 .*:gc: VM.Thread
# truth: sleep 400 pool-1-thread-.:timer -
# truth: load 400 pool-1-thread-.:(lock|cpu):hog pool-1-thread-.:(lock|cpu|queued)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_java -XX:+UseG1GC

measure() {
	[ "$variant" != load ] || load 8000/ 4
	case $variant in
	sleep) get victim 8000/sleep ;;
	load) behind_hog 8000/lock 8000/ ;;
	*) behind_hog "8000/$variant" 8000/ ;;
	esac
}
record_variants
