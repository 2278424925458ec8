#!/bin/bash
# SPDX-License-Identifier: MIT
# A planted convoy tops etap locks with its holder.
# tags: noarm64
etap locks --json -o "$OUT/convoy.etap" -- convoy >"$OUT/convoy.json" 2>"$OUT/convoy.err"
