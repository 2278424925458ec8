#!/bin/bash
# SPDX-License-Identifier: MIT
# etap record as scripts use it: commands, signals, pipes, and failures that lose nothing.
# tags: nodebug
gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

for _ in $(seq "$(scale 2 100 1)"); do
	etap record -q -e task -o true.etap -- true
	etapdump -q true.etap >dump
	has dump ' true +task\.exec +path=/.*/true'
	has dump ' true +task\.exit +status=0'
done
exits 7 etap record -e user -- sh -c 'exit 7'
has stderr '[0-9]+ records, 0 lost'
exits 137 etap record -e user -- sh -c 'kill -9 $$'
test -s trace.etap.old

# A capture that cannot start leaves the recording before it alone.
cp true.etap before
exits 127 etap record -e user -o true.etap -- no-such-program
has stderr 'cannot run no-such-program'
exits 1 etap record -e sched.swich -o true.etap -- true
has stderr "did you mean 'sched.switch'"
exits 1 etap record -e task -o true.etap -p 4000000
has stderr 'no process 4000000'
exits 1 etap record -e user -o no/such/folder -- touch ran
test ! -e ran
exits 1 etap record -e user -o true.etap --ready /no/such/ready -- true
cmp before true.etap
equal "$(echo true.etap*)" true.etap

# A script may start its work as soon as --background returns.
pid=$(etap record -q -e user -o background.etap --background)
exits 1 etap record -e user -o background.etap -- true
has stderr 'another program is writing it'
stream-flood 1 10
kill -INT "$pid"
wait_for gone "$pid"
equal "$(stream-verify background.etap)" "10 0"

# What was recorded a while before a kill can be read, and nothing stays on.
pid=$(etap record -q -e user -e sched.switch -o killed.etap --background)
stream-flood 1 10
saved() {
	[ "$(etapdump -q -e user.flood "$1" 2>/dev/null | wc -l)" = 10 ]
}
wait_for saved killed.etap
kill -9 "$pid"
wait_for gone "$pid"
exits 0 etapdump killed.etap
has stderr 'cut short: it is whole up to byte [0-9]+'
all_off() {
	[ -z "$(etap list --on user sched)" ]
}
wait_for all_off

# -p keeps to a process and its descendants, and ends with them.
mkfifo go
sh -c 'read -r _ <go; sh -c "stream-ticks inside 1; :"; :' >/dev/null &
etap record -q -e user -e task -p $! -o family.etap --ready ready &
wait_for test -s ready
stream-ticks outside 1 >/dev/null
echo >go
wait
etapdump -q family.etap >dump
has dump 'inside +user\.tick'
lacks dump outside

etap record -q -e user -o - -- stream-ticks piped 1 2>/dev/null | etapdump -q - >dump
has dump 'piped +user\.tick'
exits 0 etap record -e user -d 200ms --buffer-size 1M -o short.etap -- sleep 1000
etap info >dump
has dump 'buffer per CPU +4\.00 MiB'

# A recording starts with the names of all threads that ended lately, so these two need room for many.
etap record -e user --max-size 256K -o bounded.etap --ready ready3 2>stderr &
wait_for test -s ready3
until gone $!; do stream-flood 1 50000; done
wait $!
has stderr 'has reached its limit'
between 256000 "$(stat -c %s bounded.etap)" 262144 'the size of a bounded recording'
prints '^records +[1-9]' etap info bounded.etap

mkdir small
mount -t tmpfs -o size=512k none small
etap record -e user -o small/full.etap --ready ready2 2>stderr &
wait_for test -s ready2
stream-flood 1 10
wait_for saved small/full.etap
until gone $!; do stream-flood 2 100000; done
status=0
wait $! || status=$?
equal $status 1 "the status on a full disk"
has stderr 'is nearly full; recording stopped'
exits 0 etap info small/full.etap
has stdout '^records +[1-9]'
has stderr 'cut short'
between 252 "$(df -k --output=avail small | tail -1)" 512 'KiB left free'
umount small
