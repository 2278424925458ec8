#!/bin/bash
# SPDX-License-Identifier: MIT
# Redis syncs each write to a disk that does 20 requests a second.
# alone: the disk is simply slow. backup: four processes use most of it up.
# truth: alone 50 .*:disk -
# truth: backup 100 backup:disk .*:disk
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

mount_slow_disk
start_redis --dir disk --appendonly yes --appendfsync always
alias_of backup dd
redis_session victim 10
redis_session reader 12

measure() {
	local i
	if [ "$variant" = backup ]; then
		for i in 1 2 3 4; do
			hog ./backup if=/dev/vda of=/dev/null bs=4k skip=${i}000 iflag=direct status=none
		done
		nap 1
	fi
	for i in 1 2 3; do
		echo 'SET k v' >&10
		nap 0.02
		echo 'GET k' >&12
		expect 11 OK
		expect 13 v
	done
}
record_variants
