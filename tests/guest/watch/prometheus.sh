#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2154
# A real Prometheus gets the load generator's counts, and a collector gets the slow request.
# tags: full nodebug
# timeout: 300
# shellcheck source=tests/guest/watch/_lib.sh
. "$ROOT/tests/guest/watch/_lib.sh"

# query_is QUERY VALUE
query_is() {
	[ "$(curl -sG --data-urlencode "query=$1" 127.0.0.1:9090/api/v1/query | jq -r '.data.result[0].value[1]')" = "$2" ]
}

cat >prometheus.yml <<YAML
global: { scrape_interval: 2s, evaluation_interval: 2s }
rule_files: [ $ROOT/system/prometheus/*.yml ]
scrape_configs: [ { job_name: etap, static_configs: [ { targets: [ "127.0.0.1:9464" ] } ] } ]
YAML
prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:9090 2>prometheus.log &
python3 "$ROOT/tests/lib/collector.py" 4318 "$OUT/spans" &
start_redis
start_daemon --over 1s --metrics 9464 --otlp localhost:4318

publisher=$(pgrep -x etapd-publish)
equal "$(ps -o user= -p "$publisher")" nobody "the publisher's user"
has "/proc/$publisher/status" '^CapPrm:\s0+$'
prints '127.0.0.1:9464' ss -Hltn

redis-benchmark -q -t set -c 8 -n 2000 >/dev/null
redis-cli debug sleep 1.5
served=$(redis-cli info commandstats | awk -F '[=,]' '/^cmdstat_(set|debug)/ { n += $2 } END { print n }')
equal "$served" 2001 "the commands that Redis ran"
# Beside those, redis-benchmark asks for the settings once, and so did the question above.
export WAIT=200
wait_for query_is 'etap_request_duration_seconds_count{service="redis-server"}' $((served + 2))
wait_for query_is 'etap_slow_requests_total{service="redis-server"}' 1
wait_for query_is 'etap_slow_seconds_total{service="redis-server",cause="timer"} > bool 1.4' 1
wait_for query_is 'count(service:etap_requests:rate5m{service="redis-server"})' 1
wait_for grep -qs 'DEBUG\|debug\|redis-cli' "$OUT/spans/1"
kill -9 "$daemon"
wait_for has_ended "$publisher"
