#!/bin/bash
# SPDX-License-Identifier: MIT
# Across lost records, and past the limit on channels, a receive is unknown and never wrongly paired.
# tags: nomodule
# The second CPU adds 32 to the limit.
load-etap max_channels=32
etap resize 128K
etap record -o "$OUT/gaps.etap" -e position -- ipc-gaps
CONNECTIONS=100 etap record -o "$OUT/crowd.etap" -e position -- ipc-cases crowd >"$OUT/crowd.json"
