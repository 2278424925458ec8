#!/bin/bash
# SPDX-License-Identifier: MIT
# A request needs 50 ms of CPU, and its cgroup's cpu.max allows a tenth of one.
# idle: nothing else runs. busy: an innocent indexer at nice 19 soaks up the idle time.
# parent: the limit is that of the cgroup above, and other requests share it.
# truth: idle 250 gunicorn:quota gunicorn:runqueue
# truth: busy 250 gunicorn:quota -
# truth: parent 250 gunicorn:quota:.*cgroup./web$ gunicorn:(quota|queued)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn -w 2
alias_of indexer sha256sum

measure() {
	local cpu
	if [ "$variant" = parent ]; then
		confine web/app "${workers[@]}"
		load 8000/ 1
	else
		confine web "${workers[@]}"
	fi
	if [ "$variant" = busy ]; then
		for ((cpu = 0; cpu < $(nproc); cpu++)); do
			hog taskset -c $cpu nice -n 19 ./indexer /dev/zero
		done
		nap 1
	fi
	arm victim 8000/compute/50
	set_limit web cpu.max '10000 100000'
	fire victim
	land
	set_limit web cpu.max max
}
record_variants
