#!/bin/bash
# SPDX-License-Identifier: MIT
# Lost blocks are told from reachable ones, also in a plug-in that binds to libc itself.
# tags: nodebug noarm64
exits 1 etap leaks --fail lost -o "$OUT/kinds.etap" -- reachable
has stderr 'blocks are lost'
etap record -q -e heap -o "$OUT/deep.etap" -- reachable "$BUILD/tests/guest/reachable_plugin.so"
/usr/bin/git init -q .
exits 0 etap leaks --fail lost -o "$OUT/git.etap" -- /usr/bin/git status
has stdout 'still reachable: [1-9]'
