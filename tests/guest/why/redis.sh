#!/bin/bash
# SPDX-License-Identifier: MIT
# Three GETs lie unread while Redis sleeps or loops for another client; and BLPOP, pub/sub, pipelines.
# shellcheck disable=SC2034,SC2154
# tags: nodebug noarm64
# timeout: 200
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

start_redis
truth redis "$redis_pid"
truth shell $$
for fd in 10 12 14 16; do
	session $fd redis-cli -h 127.0.0.1
	truth "client$fd" "$session_pid"
	echo 'MSET k1 val1 k2 val2 k3 val3' >&$fd
	expect $((fd + 1)) OK
done

# The hog's command leaves a line in the log, or shows as a sleep. A fork would take too long here.
is_hogged() {
	local line
	while read -r -u 8 line; do
		[[ $line != *'hog is here' ]] || return 0
	done
	read -r line <"/proc/$redis_pid/wchan" || true
	[[ $line == *nanosleep ]]
}
exec 8<redis.log

hog() {
	echo "$1" >&10
	until is_hogged; do nap 0.01; done
	echo 'GET k1' >&12
	echo 'GET k2' >&14
	echo 'GET k3' >&16
	expect 13 val1
	expect 15 val2
	expect 17 val3
	expect 11 OK
}

# has_run_and_sleeps SCHEDSTAT: since Redis had those counts
has_run_and_sleeps() {
	local counts stat
	read -r counts <"/proc/$redis_pid/schedstat"
	read -r stat <"/proc/$redis_pid/stat"
	[[ $counts != "$1" && $stat == *') S '* ]]
}

# Redis's timer rings every 100 ms. A command that comes while Redis is awake for it wakes nobody.
after_its_timer() {
	local counts
	read -r counts <"/proc/$redis_pid/schedstat"
	until has_run_and_sleeps "$counts"; do nap 0.01; done
}

others() {
	echo 'BLPOP q 50' >&12
	nap 1
	after_its_timer
	echo 'LPUSH q job' >&14
	expect 13 job
	echo 'SUBSCRIBE ch' >&16
	expect 17 1
	for word in one two; do
		nap "$HOLD"
		echo "PUBLISH ch $word" >&14
		expect 17 $word
	done
	redis-benchmark -q -c 1 -n 8 -P 4 -t get >/dev/null
}

# hogs SECONDS
hogs() {
	hog "DEBUG SLEEP $1"
	hog "EVAL \"redis.log(redis.LOG_WARNING, 'hog is here') \
local function t() local x = redis.call('TIME') return x[1] * 1e6 + x[2] end \
local e = t() + $1e6 while t() < e do for i = 1, 20000 do end end return 'OK'\" 0"
}

all() {
	hogs 1
	others
}

RECORD_OPTIONS=(--payload 32 --sample 49)
if [ "$(scale 0 1 0)" = 1 ]; then
	start_postgres
	# With its fair share alone, the Lua loop might spend longer runnable than running.
	renice -n -10 -p "$redis_pid" >/dev/null
	beside_pgbench 'SELECT 1;' capture noisy hogs 2
	renice -n 0 -p "$redis_pid" >/dev/null
fi
capture redis all
