#!/bin/bash
# SPDX-License-Identifier: MIT
# A request needs 50 ms of CPU, and shares one with four processes in a cgroup of ten times its weight.
# truth: weight 250 compress:runqueue gunicorn:runqueue
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn
confine web "${workers[@]}"
taskset -pc 1 "${workers[0]}" >/dev/null
alias_of compress sha256sum

measure() {
	arm victim 8000/compute/50
	for _ in 1 2 3 4; do
		hog taskset -c 1 ./compress /dev/zero
		await grep -q compress /proc/$!/comm
	done
	confine batch "${hogs[@]}"
	set_limit batch cpu.weight 1000
	nap 0.5
	fire victim
	land
}
record_variants
