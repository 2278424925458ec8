#!/bin/bash
# SPDX-License-Identifier: MIT
# Waits and runs are found at the lines that the program itself names, though it ends at once.
# tags: core nodebug also6.1 bpftoo
randomize_addresses
cp "$(command -v known-waits)" program
etap record -q -o "$OUT/lines.etap" -- ./program >"$OUT/lines"
rm program
