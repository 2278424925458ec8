#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker touches new memory, and must first compress old pages into swap itself, on the CPU.
# cgroup: its parent cgroup is at memory.max. machine: the machine has no free memory.
# truth: cgroup 200 gunicorn:memory:.*memory.max.of.cgroup./pod$ gunicorn:memory
# truth: machine 200 gunicorn:memory -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

modprobe zram
echo 256M >/sys/block/zram0/disksize
mkswap -q /dev/zram0
swapon /dev/zram0
start_gunicorn
confine pod/app "${workers[@]}"
get warm 8000/keep/80
swappiness=$(</proc/sys/vm/swappiness)
kswapd=$(pgrep -x kswapd0)

restore() {
	echo 0 >/proc/sys/vm/nr_hugepages
	echo "$swappiness" >/proc/sys/vm/swappiness
	chrt -o -p 0 "$kswapd"
	taskset -pc "0-$(($(nproc) - 1))" "$kswapd" >/dev/null
	kill -KILL "${workers[@]}"
	swapoff /dev/zram0
}
trap restore EXIT

# Huge pages take up what is free, and kswapd gets no CPU while the worker wants one.
fill_the_machine() {
	echo 200 >/proc/sys/vm/swappiness
	taskset -pc 1 "$kswapd" >/dev/null
	taskset -pc 1 "${workers[0]}" >/dev/null
	chrt -i -p 0 "$kswapd"
	awk '/^ +pages free/ { free = $3 } /^ +min / { spare += free > $2 ? free - $2 : 0 }
		END { print int(spare / 512) }' /proc/zoneinfo >/proc/sys/vm/nr_hugepages
}

measure() {
	if [ "$variant" = cgroup ]; then
		arm victim 8000/touch/8
		set_limit pod memory.max "$(</sys/fs/cgroup/pod/memory.current)"
	else
		arm victim 8000/touch/32
		fill_the_machine
	fi
	fire victim
	land
	set_limit pod memory.max max
}
record_variants
