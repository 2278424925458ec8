#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker's cgroup is at memory.high with nothing to reclaim, so it is put to sleep as it touches more.
# truth: high 250 gunicorn:memory -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn
confine mem "${workers[@]}"
get warm 8000/keep/100

measure() {
	arm victim 8000/touch/4
	set_limit mem memory.high "$(</sys/fs/cgroup/mem/memory.current)"
	fire victim
	land
	set_limit mem memory.high max
}
record_variants
