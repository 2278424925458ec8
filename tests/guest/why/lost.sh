#!/bin/bash
# SPDX-License-Identifier: MIT
# The buffers overflow in mid-request, while the recorder is stopped.
# shellcheck disable=SC2034,SC2154
# tags: nodebug bpftoo
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

has_caught_up() {
	etapdump -q -e etap.lost -e task.exec lost.etap 2>/dev/null >events
	grep -q etap.lost events && prints task.exec tail -n 1 events
}

overflow() {
	why-plant early &
	wait_for test -e waiting
	kill -STOP "$recorder"
	dd if=/dev/zero bs=1 count=6000 status=none | dd bs=1 of=/dev/null status=none
	kill -CONT "$recorder"
	wait_for has_caught_up
	echo >gate
	wait $!
}

mkfifo gate
RECORD_OPTIONS=(--buffer-size 256K)
capture lost overflow
