#!/bin/bash
# SPDX-License-Identifier: MIT
# Every protocol's requests have their operation and status, and no file, metric or output has one of their values.
# tags: nodebug noarm64 bpftoo
# shellcheck source=tests/guest/operations/_lib.sh
. "$ROOT/tests/guest/operations/_lib.sh"

python3 -S "$ROOT/tests/lib/collector.py" 4318 "$OUT/spans" &
etapd --over 10us --budget 100% --rate 0 --no-stacks --db db --metrics 9464 --otlp localhost:4318
replayed all '' {tcp4,far-client,far-server}:'*' udp4:dns-dig
wait_for grep -qrs db.query.text "$OUT/spans"
curl -sf -o "$OUT/metrics" 127.0.0.1:9464/metrics
etapctl quit
cp -r db "$OUT"
