#!/bin/bash
# SPDX-License-Identifier: MIT
# A CPU gets past a breakpoint that another has taken out, whatever the emulator had translated.
# tags: core nodebug nomodule noarm64 also6.1
insmod "$KMODS/patch_race.ko" rounds="$(scale 2000 20000)" || fail "a CPU is stuck: $(dmesg | tail -1)"
rmmod patch_race
echo "$(cat /sys/module/tcg_guard/parameters/retries) traps were tried again"
