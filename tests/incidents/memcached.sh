#!/bin/bash
# SPDX-License-Identifier: MIT
# Memcached's worker thread is kept from answering for 600 ms.
# traced: strace holds it at a system call. freezer: a cgroup of the v1 freezer is frozen.
# realtime: a process of a real-time class has the only CPU that it may use.
# truth: traced 400 (memcached|mc-worker):frozen -
# truth: freezer 400 (memcached|mc-worker):frozen -
# truth: realtime 300 encoder:runqueue (memcached|mc-worker):runqueue
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

taskset -c 1 memcached -u root -l 127.0.0.1 -t 2 -m 16 &
server=$!
await bash -c ': </dev/tcp/127.0.0.1/11211'
alias_of victim socat
alias_of encoder sha256sum
session 10 taskset -c 0 ./victim - TCP:127.0.0.1:11211
taskset -pc 0 $$ >/dev/null
mkdir freezer
mount -t cgroup -o freezer none freezer
mkdir -p freezer/cache
echo $server >freezer/cache/cgroup.procs

ask() {
	echo version >&10
}
ask
expect 11 'VERSION*'

before() {
	[ "$variant" = traced ] || return 0
	hog strace -f -p $server -o /dev/null -e trace=sendmsg -e inject=sendmsg:delay_enter=600ms 2>strace.log
	await grep -q attached strace.log
	nap 0.3
}

measure() {
	case $variant in
	traced) ask ;;
	freezer)
		echo FROZEN >freezer/cache/freezer.state
		nap 0.05
		ask
		nap 0.6
		echo THAWED >freezer/cache/freezer.state
		;;
	realtime)
		taskset -c 1 chrt -f 1 ./encoder /dev/zero &
		until [ "$(</proc/$!/comm)" = encoder ]; do nap 0.01; done
		nap 0.1
		ask
		nap 0.5
		kill $!
		;;
	esac
	expect 11 'VERSION*'
}
record_variants
