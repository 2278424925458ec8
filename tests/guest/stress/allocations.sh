#!/bin/bash
# SPDX-License-Identifier: MIT
# Allocations and user copies fail in turn while the module loads, attaches hooks and serves calls.
# tags: manual nomodule debugonly
# timeout: 600
cp "$KMODS/etap.ko" .
echo N | tee /sys/kernel/debug/{failslab,fail_page_alloc}/ignore-gfp-wait >/dev/null

# The kernel's faults are kept to calls with a module among their nearest DEPTH callers.
within() {
	local kind
	for kind in /sys/kernel/debug/{failslab,fail_page_alloc,fail_usercopy}; do
		echo 0 >"$kind/verbose"
		echo 0xffffffffa0000000 >"$kind/require-start"
		echo 0xffffffffff000000 >"$kind/require-end"
		echo "$1" >"$kind/stacktrace-depth"
	done
}

echo "The module's own calls:"
within 0
nm -u etap.ko | awk '$2 ~ /_noprof$/ { print $2 }' >"$OUT/allocators"
insmod "$KMODS/fail_alloc.ko" allocators="$(paste -sd, "$OUT/allocators")"
fail_each etap.ko sched irq block ipc.send
rmmod etap fail_alloc
dmesg | sed -n 's/.*fail_alloc: \(.*\) \[etap\]/\1/p' >"$OUT/failed"

echo "User copies, and what the kernel allocates for the module:"
within 6
set -o pipefail
fail_each etap.ko sched task lock ipc.send | tee turns
lacks turns ' 0 refusals'
has turns '^other calls'
