#!/bin/bash
# SPDX-License-Identifier: MIT
# Watches known scenes live, while a recorder saves them too; scenes.py reads both.
cat >play <<'SCRIPT'
etap record -q -o "$OUT/scenes.etap" -- sh -c 'spy-scene messages; spy-scene inversion' >"$OUT/truth"
SCRIPT
etap spy --mach-msg user --raw-timestamps --mach-absolute-time --look-ahead 5s -o "$OUT/live" -- sh play
