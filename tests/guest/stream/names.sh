#!/bin/bash
# SPDX-License-Identifier: MIT
# Names are right after the buffers wrapped, behind filters, in namespaces, and whatever they hold.
odd=$'a"\\\n\e[2J\xff\xc2\x9b'

etap record -q -e user -o "$OUT/both.etap" --ready ready &
recorder=$!
etap enable -q user
wait_for test -s ready
stream-ticks "$odd" 2 >"$OUT/pid"
sh -c 'exec stream-flood 1 2'
kill $recorder
wait $recorder
etapdump -q --json >"$OUT/live.json"
etapdump -q >"$OUT/live.txt"

# The target in a namespace has the id that we see. A tool in one lends no local id to outsiders.
etap clear
unshare --pid --fork stream-ticks nested 1 >"$OUT/nested.pid"
stream-ticks outsider 1 >/dev/null
etapdump -q --json -e user.tick >"$OUT/outer.json"
# shellcheck disable=SC2016
unshare --pid --fork sh -c 'stream-ticks local 1 >"$OUT/local.pid"; etapdump -q --json -e user.tick' \
	>"$OUT/inner.json"

etap resize 128K
etap enable -q sched.switch
stream-flood 4 "$(scale 30000 1000000 30000)"
etap record -q --snapshot -o "$OUT/wrapped.etap" 2>/dev/null
