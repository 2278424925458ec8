#!/bin/bash
# SPDX-License-Identifier: MIT
# A channel whose name found no room gets it later, though no further message comes.
etap record -o "$OUT/starved.etap" -e position -- ipc-cases starved
etap info --json >"$OUT/info"
ipc-names "$OUT/starved.etap" >"$OUT/names"
