#!/bin/bash
# SPDX-License-Identifier: MIT
# `_two-guests.sh web|db FOLDER [OPTION]...` is one of two wired guests. Each leaves in the folder its recording, its
# daemon's database and the spans that the daemon pushed. db's clock is an hour ahead. The wire takes 20 ms each way.
# shellcheck disable=SC2034,SC2154
# shellcheck source=tests/lib/test.sh
. "$ROOT/tests/lib/test.sh"
OUT=$2
cd /tmp || exit
# shellcheck source=tests/guest/watch/_lib.sh
. "$ROOT/tests/guest/watch/_lib.sh"
hostname "$1"
RECORD_OPTIONS=(--no-stacks "${@:3}")

has_pushed() {
	grep -aqs "$1" spans/*
}

# The daemon's window of the last request holds all before it, or comes after theirs.
leave_findings() {
	wait_for has_pushed /slow
	wait_for prints 'GET /slow.*"provisional":false' stored
	kill "$daemon"
	wait "$daemon"
	mkdir "$OUT/$HOST.db"
	cp db/requests.db "$OUT/$HOST.db"
	cat spans/* >"$OUT/$HOST.otlp"
}

serve() {
	ip link set eth0 up
	until [[ ${line:-} == *'web is done' ]]; do
		read -r -u 8 line || nap 0.2
	done
}

db() {
	ip link set eth0 down
	date -s "@$((EPOCHSECONDS + 3600))" >/dev/null
	start_redis --bind 10.0.0.2 --protected-mode no
	start_nginx slow 'server { listen 80; location / { echo_sleep 1; echo ok; } }'
	dnsmasq --conf-file=/dev/null --no-resolv --no-hosts --user=root --pid-file= --address=/shop.test/10.0.0.2
	start_daemon --otlp http://127.0.0.1:4318
	echo "redis $redis_pid" >"$OUT/db.truth"
	exec 8<redis.log
	capture db serve
}

# The victim asks until the hog has its answer, so one of its requests meets the sleep.
call() {
	echo 'DEBUG SLEEP 1.5' >&10
	until read -r -t 0 -u 11; do
		echo 'GET key' >&12
		expect 13 value
		nap 0.1
	done
	expect 11 OK
	/.vm/busybox nslookup -type=a shop.test 10.0.0.2 >/dev/null
	curl -sS -H 'traceparent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01' http://10.0.0.2/slow
}

web() {
	await redis-cli -h 10.0.0.2 SET key value
	start_daemon --otlp http://127.0.0.1:4318
	for fd in 10 12; do
		session $fd redis-cli -h 10.0.0.2
		echo "client$fd $session_pid" >>"$OUT/web.truth"
		echo PING >&$fd
		expect $((fd + 1)) PONG
	done
	capture web call
	echo "EVAL \"redis.log(redis.LOG_WARNING, 'web is done') return 'OK'\" 0" >&10
	expect 11 OK
}

HOST=$1
# By turns alone, a packet would take no time on average.
tc qdisc add dev eth0 root netem delay 20ms
python3 "$ROOT/tests/lib/collector.py" 4318 spans &
"$HOST"
leave_findings
