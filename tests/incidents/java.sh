#!/bin/bash
# SPDX-License-Identifier: MIT
# The JDK's HTTP server has a pool of four threads, and the client hog comes first.
# lock, park: the hog computes in a synchronized block, or under a ReentrantLock, that the victim needs.
# gc: the hog sets off a full collection. sleep: the victim's own request sleeps.
# truth: lock 400 pool-1-thread-.:(lock|cpu):hog pool-1-thread-.:(lock|cpu)
# truth: park 400 pool-1-thread-.:lock:hog pool-1-thread-.:(lock|cpu)
# truth: gc 100 .*:gc: VM.Thread
# truth: sleep 400 pool-1-thread-.:timer -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_java -XX:+UseG1GC

measure() {
	if [ "$variant" = sleep ]; then
		get victim 8000/sleep
	else
		behind_hog "8000/$variant" 8000/
	fi
}
record_variants
