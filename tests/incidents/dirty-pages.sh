#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker writes 2 MiB to a slow disk, and may have only 1 MiB unwritten.
# truth: limit 300 .*:disk -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

mount_slow_disk
start_gunicorn
queue=/sys/block/vda/queue
ratio=$(</proc/sys/vm/dirty_ratio) largest=$(<$queue/max_sectors_kb) depth=$(<$queue/nr_requests)

restore() {
	echo "$ratio" >/proc/sys/vm/dirty_ratio
	echo "$largest" >$queue/max_sectors_kb
	echo "$depth" >$queue/nr_requests
}
trap restore EXIT

echo $((1 << 20)) >/proc/sys/vm/dirty_bytes
# The emulator counts all the adjacent requests that it has at once as one.
echo 16 >$queue/max_sectors_kb
echo 4 >$queue/nr_requests

measure() {
	get victim 8000/write/2
}
record_variants
