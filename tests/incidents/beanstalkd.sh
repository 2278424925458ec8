#!/bin/bash
# SPDX-License-Identifier: MIT
# beanstalkd syncs its log, for each job, to a disk that does 20 requests a second.
# alone: the disk is simply slow. writer: four processes use most of it up.
# truth: alone 40 .*:disk -
# truth: writer 100 writer:disk .*:disk
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

mount_slow_disk
beanstalkd -l 127.0.0.1 -b disk -f 0 -s 65536 &
alias_of victim socat
alias_of writer dd
await bash -c ': </dev/tcp/127.0.0.1/11300'
session 10 ./victim - TCP:127.0.0.1:11300

measure() {
	local i
	if [ "$variant" = writer ]; then
		for i in 1 2 3 4; do
			hog ./writer if=/dev/zero of=disk/$i bs=4k oflag=direct status=none
		done
		nap 1
	fi
	for i in 1 2 3 4; do
		printf 'put 0 0 60 2\r\nok\r\n' >&10
		expect 11 'INSERTED*'
	done
}
record_variants
