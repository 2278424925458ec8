#!/bin/bash
# SPDX-License-Identifier: MIT
# Redis does not run for 600 ms.
# paused, early: its cgroup is frozen, in the recording or before it. stopped: it gets SIGSTOP, under load.
# truth: paused 400 redis-server:frozen -
# truth: early 400 redis-server:frozen -
# truth: stopped 400 redis-server:frozen -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_redis
confine cache "$redis_pid"
redis_session victim 10

before() {
	[ "$variant" != early ] || set_limit cache cgroup.freeze 1
}

measure() {
	if [ "$variant" = stopped ]; then
		hog redis-cli -h 127.0.0.1 -r -1 -i 0.01 PING >/dev/null
		nap 1
		kill -STOP "$redis_pid"
	else
		set_limit cache cgroup.freeze 1
	fi
	nap 0.05
	echo 'GET k' >&10
	nap 0.6
	set_limit cache cgroup.freeze 0
	kill -CONT "$redis_pid"
	expect 11 v
}
record_variants
