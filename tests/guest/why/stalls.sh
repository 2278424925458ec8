#!/bin/bash
# SPDX-License-Identifier: MIT
# A planted case of each cause that the kernel's rare events show, whose hooks differ by kernel.
# tags: nodebug noarm64 bpftoo
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

insmod "$KMODS/why_irq.ko"
echo '+cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/limited/inner
mkdir freezer
mount -t cgroup -o freezer none freezer
mkdir freezer/cold
watched stalls why-plant quota memory frozen frozen1 stopped traced flock fcntl handover select stall steal
stop_watching
wait_for rmdir freezer/cold
umount freezer
rmmod why_irq
wait_for rmdir /sys/fs/cgroup/limited/inner
rmdir /sys/fs/cgroup/limited
