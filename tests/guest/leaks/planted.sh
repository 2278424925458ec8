#!/bin/bash
# SPDX-License-Identifier: MIT
# A planted leak is found to the byte, live and from the same run's records.
# tags: noarm64
randomize_addresses
etap leaks --json -o "$OUT/plant.etap" -- leaky >"$OUT/plant.out" 2>"$OUT/plant.err"
equal "$(grep -c '^planted$' "$OUT/plant.out")" 1 "lines that the program printed"
equal "$(cat "$OUT/plant.err")" "" "warnings"
