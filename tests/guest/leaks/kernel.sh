#!/bin/bash
# SPDX-License-Identifier: MIT
# A module's leaks from kmalloc and from a slab cache are found to the byte.
# tags: nodebug
# The whole machine's allocations must fit, however long the tool is kept waiting.
etap resize 16M
insmod "$KMODS/locks_planted.ko"
etap leaks --kernel -n 1 -o "$OUT/kernel.etap" -- sh -c 'echo leak >/proc/planted' >report
has report '^Never freed: '
rmmod locks_planted
