#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2154
# With BPF, services past the table's end are still counted, and idle ones give way to new ones.
# tags: bpf full
# vm: --icount
# timeout: 600
# shellcheck source=tests/guest/watch/_lib.sh
. "$ROOT/tests/guest/watch/_lib.sh"

# counted REGEX: the requests of the services that match.
counted() {
	curl -s 127.0.0.1:9464/metrics | awk "/^etap_request_duration_seconds_count.*$1/ { sum += \$NF } END { print sum + 0 }"
}
has_counted() { [ "$(counted "$1")" = "$2" ]; }

start_daemon --over 10s --no-operations --no-stacks --metrics 9464
ipc-edges ports
wait_for has_counted . 1200
between 700 "$(counted other)" 1200 "the requests of services that found no room"
sleep 70
watch-load tcp 50
wait_for has_counted s-tcp 50
etapctl quit
wait "$daemon"
