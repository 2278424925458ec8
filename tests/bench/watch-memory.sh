#!/bin/bash
# SPDX-License-Identifier: MIT
# The memory of etapd after a million connections, of which one in 20,000 is slow.
# tags: guest manual
# timeout: 3600
etapd --db db --over 200ms --rate 0 --metrics 9464
# Most are of unix sockets, which an emulator opens four times as fast.
watch-load anew 40000 20000 250 >/dev/null
loads=()
for cpu in 0 1; do
	mkdir $cpu
	env -C $cpu taskset -c $cpu watch-load brief 480000 20000 250 >/dev/null &
	loads+=($!)
done
wait "${loads[@]}"
curl -sf -o metrics 127.0.0.1:9464/metrics
row "counted" connections "$(awk '/^etap_request_duration_seconds_count.*"s-/ { n += $NF } END { print n }' metrics)" "" "" ">=1000000"
row "etapd, buffers aside" MiB "$(awk '$1 == "etap_resident_bytes" { printf "%.1f", $2 / 2^20 }' metrics)" "" "" "<=100"
