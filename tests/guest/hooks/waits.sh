#!/bin/bash
# SPDX-License-Identifier: MIT
# The default recording shows planted waits for a disk, a page, a futex, a mutex and a timer.
# tags: core bpftoo
# The workload needs the module, also where BPF records.
[ -d /sys/module/etap ] || load-etap
insmod "$KMODS/hookload.ko"
truncate -s 16M image
modprobe loop 2>/dev/null || true
disk=$(losetup --find --show image)
echo "${disk#/dev/}" >"$OUT/disk"
trap 'rmmod hookload; losetup -d "$disk"' EXIT
cat >workload <<END
cat /proc/interrupts /proc/softirqs >'$OUT/inner-before'
waits kernel $disk >'$OUT/kernel'
echo convoy 3 >/proc/hookload
waits calls >'$OUT/calls'
if command -v waits32 >/dev/null; then waits32 calls >'$OUT/calls32'; fi
cat /proc/interrupts /proc/softirqs >'$OUT/inner-after'
END
cat /proc/interrupts /proc/softirqs >"$OUT/outer-before"
etap record -q -o "$OUT/trace.etap" \
	-e 'default,irq,timer,lock,stack.locks,syscall.flock,syscall.getppid,syscall.getuid*,syscall.exit_group' \
	-- sh -e workload
cat /proc/interrupts /proc/softirqs >"$OUT/outer-after"
cat /proc/hookload >"$OUT/module"
