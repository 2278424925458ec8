#!/bin/bash
# SPDX-License-Identifier: MIT
# The worker waits in flock() for a file that cron-job keeps locked until 600 ms into the recording.
# early: the request began before the recording did. during: it begins inside it.
# truth: during 400 (cron-job|bash):(timer|lock):(?!etap) (cron-job|bash):
# truth: early 400 (cron-job|bash):(timer|lock):(?!etap) (cron-job|bash):
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_gunicorn
mkfifo release
alias_of cron-job bash

before() {
	flock -F lock ./cron-job -c 'read <release' &
	await grep -q cron-job /proc/$!/comm
	arm victim 8000/locked
	if [ "$variant" = early ]; then
		fire victim
		nap 1
	fi
}

measure() {
	[ "$variant" = early ] || fire victim
	nap 0.6
	echo >release
	land
}
record_variants
