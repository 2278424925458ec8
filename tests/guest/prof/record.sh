#!/bin/bash
# SPDX-License-Identifier: MIT
# A recording carries its samples and their names, with the module and without it.
# tags: nomodule nodebug
cp "$(command -v prof_work)" work
# This one seems to count cycles, on a counter that other profilers want too.
LD_PRELOAD=$BUILD/tests/guest/prof_cycles.so etap record --sample 499 -o "$OUT/without.etap" \
	-- ./work split 600 >"$OUT/without.truth"
load-etap
etap record --sample 999 -o "$OUT/with.etap" -- ./work split 600 >"$OUT/with.truth"
rm work
