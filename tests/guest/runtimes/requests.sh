#!/bin/bash
# SPDX-License-Identifier: MIT
# Slow requests to gunicorn and to the JDK's HTTP server. requests.py judges.
# tags: full nodebug noarm64
# timeout: 300
# shellcheck source=tests/guest/why/_lib.sh
. "$ROOT/tests/guest/why/_lib.sh"

# get PORT PATH [SECONDS]: by a process that is named for the request
get() {
	cp /usr/bin/curl "get-$1-$2"
	"./get-$1-$2" --silent --fail --max-time "${3:-100}" "http://127.0.0.1:$1/$2"
}

ask() {
	# The recorder must have heard of the interpreter before a wait ends.
	get 8080 sleep
	for port in 8080 8081; do
		get $port sleep
		get $port spin
	done
	exits 28 get 8080 hang 3
}

cp "$ROOT/tests/runtimes/shop.py" .
packed-gunicorn --bind 127.0.0.1:8080 --timeout 300 shop:application 2>gunicorn.log &
java -cp "$BUILD/tests/guest/java" Handler &
await get 8080 ready
await get 8081 ready
capture requests ask
