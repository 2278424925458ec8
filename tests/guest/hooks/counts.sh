#!/bin/bash
# SPDX-License-Identifier: MIT
# The allocator's hooks miss nothing, and run with preemption off, whatever the kernel does itself.
# tags: core also6.12-rt
each=$(scale 20000 100000 1000)
# Debian 12's kernels take five seconds to get to a kfree_rcu(), and then use a plain bulk free.
deferred=200
[[ $KERNEL == newest* || $KERNEL == deb13-* ]] || deferred=$(scale 0 200 0)

insmod "$KMODS/hookcount.ko" each="$each" deferred="$deferred"
trap 'rmmod hookcount' EXIT
counts=/sys/module/hookcount/parameters
equal "$(<$counts/preemptible)" 0 "hooks that ran with preemption on"
equal "$(<$counts/mallocs)" $((6 * each)) "the allocations of six threads"
equal "$(<$counts/bulk_blocks)" 8 "the blocks of a bulk"
equal "$(<$counts/deferred_frees)" "$deferred" "blocks given to kfree_rcu()"
