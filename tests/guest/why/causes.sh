#!/bin/bash
# SPDX-License-Identifier: MIT
# A planted case of each cause, a server that speaks first, and a capture that starts in mid-request.
# tags: nodebug noarm64 bpftoo
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

cases=(cpu runqueue queued lock timer disk fault irq remote greeting chain span pool)
insmod "$KMODS/why_irq.ko"
modprobe tun
modprobe null_blk irqmode=2 completion_nsec=20000000 gb=1

mkfifo gate
why-plant early &
early=$!
wait_for test -e waiting
wait_for grep -q '^State:.S' "/proc/$(pgrep -x s-early)/status"

plant() {
	nap 1.5
	echo >gate
	wait $early
	why-plant "${cases[@]}"
}
truth shell $$
capture causes plant
rmmod why_irq null_blk
