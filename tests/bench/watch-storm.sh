#!/bin/bash
# SPDX-License-Identifier: MIT
# What etapd takes of a CPU while every request is slow.
# tags: icount manual
# timeout: 1800
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"

# metric NAME: the sum of its series
metric() {
	awk -v name="$1" '$1 == name || index($1, name "{") == 1 { sum += $NF } END { printf "%f", sum }' metrics
}

scrape() {
	curl -sf -o metrics 127.0.0.1:9464/metrics
}

export WAIT=3600
start_postgres
"$PG_BIN/pgbench" -q -h 127.0.0.1 -U postgres -i -I dtGp postgres 2>/dev/null
etapd --db db --over 10us --rate 0 --metrics 9464
"$PG_BIN/pgbench" -h 127.0.0.1 -U postgres -n -c 4 -R 60 -T 150 postgres >/dev/null &
# In this time it spends what it had saved.
sleep 30
scrape
cpu=$(metric etap_cpu_seconds_total) slow=$(metric etap_slow_requests_total)
explained=$(metric etap_explained_requests_total)
wait $!
scrape
row "etapd and its children, over two minutes" "% of a CPU" \
	"$(awk "BEGIN { printf \"%.1f\", ($(metric etap_cpu_seconds_total) - $cpu) / 1.2 }")" "" "" "<=5"
row "slow in that time" requests "$(awk "BEGIN { print $(metric etap_slow_requests_total) - $slow }")"
row "explained" requests "$(awk "BEGIN { print $(metric etap_explained_requests_total) - $explained }")"
