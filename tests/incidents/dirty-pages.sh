#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker writes 3 MiB to a disk that takes 2.5 MiB a second, and may have only 1 MiB unwritten.
# truth: limit 300 .*:disk -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

mount_slow_disk
start_gunicorn
ratio=$(</proc/sys/vm/dirty_ratio)
largest=$(</sys/block/vda/queue/max_sectors_kb)
trap 'echo "$ratio" >/proc/sys/vm/dirty_ratio; sync; echo "$largest" >/sys/block/vda/queue/max_sectors_kb' EXIT
echo 128 >/sys/block/vda/queue/max_sectors_kb
echo $((1 << 20)) >/proc/sys/vm/dirty_bytes

measure() {
	get victim 8000/write/3
}
record_variants
