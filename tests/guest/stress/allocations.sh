#!/bin/bash
# SPDX-License-Identifier: MIT
# Allocations and user copies fail in turn while the module loads, attaches hooks and serves calls.
# tags: manual nomodule debugonly
# timeout: 3600
echo N | tee /sys/kernel/debug/{failslab,fail_page_alloc}/ignore-gfp-wait >/dev/null
for kind in failslab fail_page_alloc fail_usercopy; do
	echo 0 >/sys/kernel/debug/$kind/verbose
	# Only those with a module among their callers.
	echo 0xffffffffa0000000 >/sys/kernel/debug/$kind/require-start
	echo 0xffffffffff000000 >/sys/kernel/debug/$kind/require-end
done
cp "$KMODS/etap.ko" .
fail_each etap.ko sched task lock ipc.send
