#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker touches new memory, and must first compress old pages into swap itself, on the CPU.
# Its parent cgroup is at memory.max.
# truth: cgroup 200 gunicorn:memory:.*memory.max.of.cgroup./pod$ gunicorn:memory
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

modprobe zram
echo 256M >/sys/block/zram0/disksize
mkswap -q /dev/zram0
swapon /dev/zram0
start_gunicorn
confine pod/app "${workers[@]}"
get warm 8000/keep/80
trap 'kill -KILL "${workers[@]}"; swapoff /dev/zram0' EXIT

measure() {
	arm victim 8000/touch/8
	set_limit pod memory.max "$(</sys/fs/cgroup/pod/memory.current)"
	fire victim
	land
	set_limit pod memory.max max
}
record_variants
