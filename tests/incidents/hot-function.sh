#!/bin/bash
# SPDX-License-Identifier: MIT
# Redis spends the victim's KEYS command on its own CPU.
# truth: keys 50 redis-server:cpu -
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

start_redis
redis_session victim 10
echo "DEBUG POPULATE 6000 $(printf 'a%.0s' {1..100})" >&10
expect 11 OK

measure() {
	printf '%s\n' 'KEYS *aaaaaaaaaaaaaaaaaaaab' PING >&10
	expect 11 PONG
}
record_variants
