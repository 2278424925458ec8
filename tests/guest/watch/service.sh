#!/bin/bash
# SPDX-License-Identifier: MIT
# Under their systemd units and the packaged configuration, etapd explains and etapd-publish serves.
# tags: full nodebug noarm64 bpftoo
# shellcheck source=tests/guest/prof/_systemd.sh
. "$ROOT/tests/guest/prof/_systemd.sh"
# shellcheck source=tests/guest/watch/_lib.sh
. "$ROOT/tests/guest/watch/_lib.sh"
trap 'cat "$OUT"/*.log' EXIT

sed 's/^#metrics = off/metrics = 9464/' "$ROOT/system/etapd.conf" >/run/etapd.conf
start_redis
systemctl start etapd
wait_for is_watching
redis-cli debug sleep 0.5
wait_for prints '"provisional":false' as-user -u watcher etap why --since 1h --client redis-cli --json
as-user -u watcher etap why --since 1h --client redis-cli >answer
has answer '^Request [0-9]+  DEBUG'
has answer 'waited in .*debugCommand'

wait_for prints 'etap_explained_requests_total.*:6379.* 1$' curl -s 127.0.0.1:9464/metrics
publisher=$(systemctl show -P MainPID etapd-publish)
has "/proc/$publisher/status" '^CapBnd:\s0+$'
[ ! -e "/proc/$publisher/root/dev/etap-ctl" ] || fail "the publisher can open the buffers"
systemctl stop etapd
equal "$(systemctl show -P Result etapd)" success
wait_for has_ended "$publisher"
lacks "$OUT/etapd.log" warning
