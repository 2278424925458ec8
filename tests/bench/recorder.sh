#!/bin/bash
# SPDX-License-Identifier: MIT
# The recorder's own instructions for each record, kernel time included, while Redis is benchmarked.
# tags: icount
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
start_redis
pid=$(etap record -q --background -o "$OUT/redis.etap")
# The first run touches the recorder's memory, which is part of its start.
redis-benchmark -q -t get,set -n 10000 -c 8 >/dev/null
sleep 1.5
read -r before _ <"/proc/$pid/schedstat"
redis-benchmark -q -t get,set -n 10000 -c 8 >/dev/null
sleep 1.5
read -r after _ <"/proc/$pid/schedstat"
kill "$pid"
tail --pid="$pid" -s 0.1 -f /dev/null
records=$(etap info --json "$OUT/redis.etap" | grep -oP '"records":\K\d+' | sed -n 1p)
row "the recorder's own work for a record" instructions $(((after - before) * 2 / records)) "" "" "<=180"
