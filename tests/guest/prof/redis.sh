#!/bin/bash
# SPDX-License-Identifier: MIT
# Two labelled clients that load one Redis 3 to 1 are charged so, and the hooks go when they do.
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
redis-server --bind 127.0.0.1 --port 7391 --save '' >redis.log &
start_daemon --db db --rate 999 --no-stacks
wait_for grep -q 'Ready to accept' redis.log
equal "$(status following)" no

# load LABEL REQUESTS
load() {
	etapctl label "$1" redis-cli -p 7391 -r "$2" eval 'for i = 1, 30000 do end' 0 >/dev/null
}
requests=$(scale 200 2000)
load heavy $((3 * requests)) &
load light "$requests"
wait $!
redis-cli -p 7391 -r $((requests / 2)) eval 'for i = 1, 30000 do end' 0 >/dev/null

has_stopped_following() {
	[ "$(status following)" = no ]
}
wait_for has_stopped_following
etapctl quit
cp -r db "$OUT"
