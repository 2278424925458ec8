#!/bin/bash
# SPDX-License-Identifier: MIT
# Random calls and staging pages, with and without rights, harm neither the kernel nor a reader.
# tags: alsodebug
# timeout: 200
seed=${ETAP_TEST_SEED:-1}
count=$(scale 3000 100000 1500)
etap enable user
between $((count / 10)) "$(as-user device_fuzz "$seed" "$count")" $((count * 6)) "calls accepted"
etapdump --json >"$OUT/dump"
between $((count / 10)) "$(device_fuzz "$((seed + 1000))" "$count")" $((count * 6)) "calls accepted"
etapdump >/dev/null
