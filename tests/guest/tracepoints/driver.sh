#!/bin/bash
# SPDX-License-Identifier: MIT
# A driver's tracepoints, kernel functions and an app's spans lie in one recording, and loss is exact.
# tags: nodebug noarm64
exits 1 etap record --tracepoint 'mydrv:*' -- true
has stderr 'is its module loaded'
insmod "$KMODS/mydrv.ko"
trap 'rmmod mydrv' EXIT
exits 1 etap record --tracepoint mydrv:mydrv_tik -- true
has stderr 'did you mean mydrv:mydrv_tick'
exits 1 etap record --kprobe vfs_fallocate,no_such_function -- true
has stderr "no function 'no_such_function'"

mkdir folder
etap record -o "$OUT/driver.etap" --tracepoint 'MyDrv:*' --kprobe vfs_fallocate --kprobe get_fs_type -- \
	sh -ec 'driver-app "io 7" "jobs 5"; mount -t tmpfs -o size=64k none folder
		fallocate -o 4096 -l 8192 folder/file; fallocate -l 1M folder/file || true' 2>stderr
umount folder
has stderr '5 spans ended on another thread'

# shellcheck disable=SC2016
etap record -q -e user -o "$OUT/flood.etap" --tracepoint mydrv.mydrv_tick -- \
	sh -c 'kill -STOP $PPID; taskset 1 driver-app "ticks 110000"; kill -CONT $PPID'
equal "$(cat /sys/kernel/tracing/kprobe_events)" '' 'the kprobes that are left'
