#!/bin/bash
# SPDX-License-Identifier: MIT
# The module is loaded and unloaded over and over, at times with events on, and leaves nothing behind.
# tags: manual nomodule
# timeout: 3600
vmalloc_kib() { awk '$1 == "VmallocUsed:" { print $2 }' /proc/meminfo; }

for ((round = 1; round <= ${ETAP_STRESS_LOADS:-1000}; round++)); do
	load-etap buffer_size=128K
	if ((round % 100 == 1)); then
		etap enable '*'
	elif ((round % 10 == 1)); then
		etap enable user task sched
		probe_lives once >/dev/null
	fi
	wait_for rmmod etap
	((round > 1)) || first=$(vmalloc_kib)
done
between 0 "$(vmalloc_kib)" $((first + 4096)) "KiB of vmalloc memory"
