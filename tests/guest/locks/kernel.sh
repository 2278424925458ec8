#!/bin/bash
# SPDX-License-Identifier: MIT
# A convoy on a kernel mutex tops etap locks with its holder.
# tags: noarm64
insmod "$KMODS/locks_planted.ko"
# shellcheck disable=SC2016
etap locks --json -n 1 -o "$OUT/kernel.etap" -- sh -c '
	as() { printf "$1" >/proc/self/comm; echo "$2" >/proc/planted; }
	as hog h & as waiter w & as waiter w; wait' >"$OUT/kernel.json"
rmmod locks_planted
