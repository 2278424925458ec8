#!/bin/bash
# SPDX-License-Identifier: MIT
# One reader costs neither another nor the flight recorder a record, and is told only of its own losses.
count=$(scale 10000 1000000 6000)
fact() { etap info --json | grep -oP "\"$1\":\\K\\d+"; }
size_is() { [ "$(fact buffer_size)" = $(($1 << 20)) ]; }

# start_recorder [OPTION]...: sets $recorder
start_recorder() {
	rm -f ready
	etap record -q -e user "$@" -o /dev/null --ready ready 2>/dev/null &
	recorder=$!
	wait_for test -s ready
}

# Prints how many records a flood lost to every reader, while the recorder was stopped.
dropped_by_flood() {
	start_recorder
	etap clear
	kill -STOP $recorder
	stream-flood 2 "$count"
	fact dropped
	kill -KILL $recorder
	wait $recorder 2>/dev/null || true
}

etap resize 128K
between 1 "$(dropped_by_flood)" $((2 * count)) "records dropped for a recorder that is alone"
stream-verify overwrite following >/dev/null &
wait_for test -e following
equal "$(dropped_by_flood)" 0 "records dropped although another reader wants them"
kill $!
wait $!
etap enable -q user
equal "$(dropped_by_flood)" 0 "records dropped although the flight recorder is on"

# The largest size that a living recorder wants is in force, and the flight recorder keeps its records.
etap resize 4M
stream-ticks early 1 >/dev/null
start_recorder --buffer-size 8M
first=$recorder
start_recorder --buffer-size 6M
size_is 8
kill -KILL $first
wait_for size_is 6
kill $recorder
wait_for size_is 4
start_recorder --buffer-size 128K
size_is 4
kill $recorder
prints 'early +user\.tick' etapdump -q

# Buffers that change under a flood neither repeat a record nor lose one uncounted.
etap resize 256K
stream-verify overwrite flooding >counts &
reader=$!
wait_for test -e flooding
stream-flood 2 $((20 * count)) &
while kill -0 $! 2>/dev/null; do
	etap record -q -e user --buffer-size 1M -o /dev/null -- true 2>/dev/null
done
kill $reader
wait $reader
read -r got lost <counts
equal $((got + lost)) $((40 * count)) "read + lost"
etap disable -q --all

# follow_names COMMAND...: runs the command once a follower has the names of 30 processes that have ended.
limit=/sys/module/etap/parameters/retired_names
end_processes() { for ((i = 0; i < $1; i++)); do /bin/true; done; }
follow_names() {
	echo 1000 >$limit
	etapdump -f -e user >followed 2>warnings &
	follower=$!
	end_processes 30
	until grep -q marker followed; do stream-ticks marker 1 >/dev/null; done
	echo 1 >$limit
	lost_before=$(fact lost_names)
	"$@"
	kill -INT $follower
	wait $follower || true
}
miss_processes() {
	kill -STOP $follower
	end_processes $(($(fact names) + 10))
	kill -CONT $follower
}
follow_names end_processes 5
between 1 $(($(fact lost_names) - lost_before)) 200 "names that the module dropped"
lacks warnings 'names? lost'
follow_names miss_processes
has warnings 'names? lost'
