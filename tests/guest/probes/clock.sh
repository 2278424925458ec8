#!/bin/bash
# SPDX-License-Identifier: MIT
# A record's time lies between the clock_gettime calls around it, also as the clocksource changes.
# tags: noarm64
source=/sys/devices/system/clocksource/clocksource0/current_clocksource
trap 'echo tsc >$source' EXIT
capture() {
	etap record -o "$OUT/$1.etap" -e user -- probe_clock "${@:2}" >truth
	cp truth "$OUT/$1.truth"
}
clock_is() { prints "^clock +$1" etap info; }

capture counter
clock_is counter
capture leaving acpi_pm
clock_is monotonic
capture returning tsc
clock_is counter
