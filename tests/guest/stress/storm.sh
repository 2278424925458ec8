#!/bin/bash
# SPDX-License-Identifier: MIT
# Every event is on under stress-ng, while CPUs come and go, buffers are resized and readers are killed.
# tags: manual
# timeout: 3600
end=$((SECONDS + ${ETAP_STRESS_SECONDS:-600}))
RANDOM=${ETAP_TEST_SEED:-1}
running() { ((SECONDS < end)); }
pause() { sleep "$((RANDOM % $1)).$((RANDOM % 10))"; }

plug() {
	while running; do
		pause 15
		echo 0 >/sys/devices/system/cpu/cpu1/online
		pause 2
		echo 1 >/sys/devices/system/cpu/cpu1/online
	done
}

resize() {
	while running; do
		pause 10
		etap resize "$((128 << RANDOM % 7))K" 2>/dev/null
	done
}

kill_readers() {
	local readers=("record -q -o /dev/null" "record -q --overwrite -e * -o /dev/null" "dump -n" "spy" "stat")
	set -f
	while running; do
		# shellcheck disable=SC2086
		etap ${readers[RANDOM % ${#readers[@]}]} >/dev/null 2>&1 &
		pause 8
		kill -9 $! 2>/dev/null || true
		wait $! 2>/dev/null || true
	done
}

load() {
	local kinds=(fork pthread pipe sock udp futex mq msg sigq timer eventfd splice sendfile sem-sysv
		sockpair vfork clone mmap fifo epoll signal nice)
	local next=0
	while running; do
		probe_lives threads 50 | cat >/dev/null
		stress-ng --quiet --timeout 3 --temp-path /tmp \
			"--${kinds[next++ % ${#kinds[@]}]}" 1 "--${kinds[next++ % ${#kinds[@]}]}" 1 || true
	done
	echo "$next stressors ran"
}

ledger &
ledger=$!
etap enable --mode both '*'
workers=()
for worker in plug resize kill_readers load; do
	$worker &
	workers+=($!)
done
for worker in "${workers[@]}"; do wait "$worker"; done
etap disable --mode both '*'
kill $ledger
wait $ledger
