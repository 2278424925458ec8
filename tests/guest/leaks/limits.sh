#!/bin/bash
# SPDX-License-Identifier: MIT
# What etap leaks cannot see, it says; and a capture may start long after the program.
# tags: nodebug noarm64
exits 3 etap leaks -- leaky_static
has stderr 'cannot get into .*leaky_static: it is statically linked'
equal "$(cat stdout)" "" "the report"
exits 0 etap leaks -n 1 --depth 1 -- sh -c 'leaky_static; leaky32; env -i /bin/true; true'
has stderr 'leaky_static: it is statically linked'
has stderr 'leaky32: it is a 32-bit program'
has stderr '/bin/true: perhaps LD_PRELOAD was cleared'
cp /bin/true privileged
chown 12345 privileged
chmod u+s privileged
exits 0 etap leaks -- ./privileged
has stderr 'it is setuid'
exits 127 etap leaks -- no-such-program
equal "$(cat stdout)" "" "the report"

# Its stack was described to a capture that is over.
coproc LD_PRELOAD=$BUILD/lib/libetap-preload.so exec leaky drip
for capture in first second; do
	etap leaks --json -p "$COPROC_PID" >$capture 2>$capture.err &
	wait_for grep -q watching $capture.err
	for _ in 1 2; do
		echo >&"${COPROC[1]}"
		read -r <&"${COPROC[0]}"
	done
	kill -INT $!
	wait $!
	equal "$(jq -r '"\(.leaked_bytes) \(.stack[0].function)"' $capture)" "154 by_calloc" "$capture"
done
