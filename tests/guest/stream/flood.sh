#!/bin/bash
# SPDX-License-Identifier: MIT
# Read + lost = emitted, exactly, for two readers at once, in both modes and across resizes.
# tags: core
count=$(scale 25000 5000000 10000)
emitted=$((4 * count))

# flood MODE DISTURBANCE [PREFIX]...: leaves each reader's "READ LOST" in ./file and ./mapped
flood() {
	local options=(--overwrite) recorder reader producer
	[ "$1" = overwrite ] || options=()
	rm -f ready1 ready2
	etap resize 256K
	etap record -q -e user "${options[@]}" -o flood.etap --ready ready1 2>warnings &
	recorder=$!
	stream-verify "$1" ready2 >mapped &
	reader=$!
	wait_for test -s ready1 -a -e ready2
	[ "$2" != stall ] || kill -STOP $recorder $reader
	"${@:3}" stream-flood 4 "$count" &
	producer=$!
	while [ "$2" = resize ] && kill -0 $producer 2>/dev/null; do
		etap resize $((128 << RANDOM % 4))K
	done
	wait $producer
	kill -TERM $recorder $reader
	[ "$2" != stall ] || kill -CONT $recorder $reader
	wait $recorder
	wait $reader
	stream-verify flood.etap >file
	for result in mapped file; do
		read -r got lost <$result
		echo "$*, $result: $got read, $lost lost"
		equal $((got + lost)) $emitted "$*: read + lost of $result"
		between 1 "$got" $emitted read
		[ "$2" != stall ] || between 1 "$lost" $emitted lost
	done
	[ "$lost" = 0 ] || has warnings 'records were lost'
}

flood overwrite resize
flood hold resize
flood overwrite stall
etapdump -q flood.etap 2>/dev/null | grep -E 'user.flood' >kept
has kept " n=$((count - 1)) "
# On one CPU, so that no thread can end on a buffer that still has room. That goes for the kernel's
# workers too: the module's periodic flush moves staged records into the buffer of its own CPU.
workers=/sys/devices/virtual/workqueue/cpumask
usual=$(<$workers)
trap 'echo "$usual" >$workers' EXIT
echo 2 >$workers
flood hold stall taskset -c 1
echo "$usual" >$workers
etapdump -q flood.etap 2>/dev/null | grep -E 'user.flood' >kept
has kept ' n=0 '
lacks kept " n=$((count - 1)) "

# Kernel events too: here the module's own count of what it emitted is the truth.
etap clear
etap enable -q user sched task
stream-flood 4 "$count"
etap disable -q --all
etap record -q --snapshot -o snapshot.etap 2>/dev/null
read -r got lost < <(stream-verify snapshot.etap)
equal $((got + lost)) "$(etap info --json | grep -oP '"emitted":\K\d+')" "read + lost"
between $emitted $((got + lost)) $((emitted * 2))
