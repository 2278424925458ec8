#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker writes 12 MiB to a slow disk, and may have only 4 MiB unwritten.
# truth: limit 300 .*:disk -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

mount_slow_disk
start_gunicorn
ratio=$(</proc/sys/vm/dirty_ratio)
trap 'echo "$ratio" >/proc/sys/vm/dirty_ratio' EXIT
echo $((4 << 20)) >/proc/sys/vm/dirty_bytes

measure() {
	get victim 8000/write/12
}
record_variants
