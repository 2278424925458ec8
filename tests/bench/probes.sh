#!/bin/bash
# SPDX-License-Identifier: MIT
# What a probe costs, beside LTTng-UST. Both are flight recorders with nobody reading.
# tags: icount
minus() { awk "BEGIN { printf \"%.1f\", $1 - $2 }"; }

loop=$(probe_cost empty 1000000)
off=$(probe_cost event 1000000)
classic_off=$(probe_cost classic 10000000)
lttng_off=$(lttng_cost event 1000000)

etap enable user
event=$(probe_cost event 1000000)
classic=$(probe_cost classic 1000000)
span=$(probe_cost span 500000)
worst=$(probe_cost event 20000 worst)
equal "$(etap info --json | jq '.emitted - .dropped')" $((1001000 * 2 + 501000 * 2 + 21000)) "records written"
etap disable user

# This clock leaps over idle time, so a program must wait for the daemon without a limit.
export LTTNG_HOME=$PWD LTTNG_UST_REGISTER_TIMEOUT=-1 LTTNG_APP_SOCKET_TIMEOUT=-1
lttng-sessiond --daemonize --no-kernel
lttng create bench --snapshot --output "$PWD/lttng" >/dev/null
lttng enable-event --userspace bench:event >/dev/null
lttng start >/dev/null
lttng=$(lttng_cost event 100000)
lttng_worst=$(lttng_cost event 20000 worst)
lttng snapshot record >/dev/null
lttng destroy >/dev/null
between 100 "$(du -sk lttng | cut -f1)" 1000000 "KiB that LTTng recorded"
between 50 "${lttng%.*}" 100000 "instructions of an LTTng event that is on"

row "named 16-byte event, with the loop and the move into the kernel" instructions "$event" LTTng-UST "$lttng" "<=40"
row "etap_probe of 16 bytes, likewise" instructions "$classic" LTTng-UST "$lttng" ">=10x"
row "span, begin and end" instructions "$span" "" "" "<=100"
row "worst of 20,000 events, interrupts included" instructions "$worst" LTTng-UST "$lttng_worst"
row "named event that is off" instructions "$(minus "$off" "$loop")" LTTng-UST "$(minus "$lttng_off" "$loop")" "<=2"
row "etap_probe that is off" instructions "$(minus "$classic_off" "$loop")" "" "" "<=2"
