#!/bin/bash
# SPDX-License-Identifier: MIT
# Two labelled clients that load one Redis 3 to 1 are charged so, and the hooks go when they do.
# tags: full
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
start_redis
start_daemon --db db --rate 999 --no-stacks
equal "$(status following)" no

# load LABEL REQUESTS
load() {
	etapctl label "$1" redis-cli -r "$2" eval 'for i = 1, 100000 do end' 0 >/dev/null
}
requests=$(scale 60 1000)
load heavy $((3 * requests)) &
load light "$requests"
wait $!
redis-cli -r $((requests / 2)) eval 'for i = 1, 100000 do end' 0 >/dev/null

has_stopped_following() {
	[ "$(status following)" = no ]
}
wait_for has_stopped_following
etapctl quit
cp -r db "$OUT"
