#!/bin/bash
# SPDX-License-Identifier: MIT
# A recording carries its samples and their names, with the module and without it.
# tags: nomodule nodebug
cp "$(command -v prof_work)" work
etap record --sample 499 -o "$OUT/without.etap" -- ./work split 600
load-etap
etap record --sample 499 -o "$OUT/with.etap" -- ./work split 600
rm work
