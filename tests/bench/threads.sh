#!/bin/bash
# SPDX-License-Identifier: MIT
# Makes the recording that threads.py plays to the recorder.
# tags: icount
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
start_redis
etap record -q -o "$OUT/redis.etap" -- redis-benchmark -q -t get,set -n 10000 -c 8 >/dev/null
