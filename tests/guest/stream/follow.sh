#!/bin/bash
# SPDX-License-Identifier: MIT
# A follower shows a probe at once though its thread never flushes, and does not feed on itself.
# tags: nodebug
mkfifo lines
etapdump -n -e user.ping 2>banner >lines &
follower=$!
exec 3<lines
wait_for grep -q 'buffer #1 mapped' banner
has banner '^ETAP configuration \[ee:[0-9]+ se:[0-9]+ eo:[0-9a-f]+ so:[0-9a-f]+ cw:[0-9]+ ms:4194304 me:[0-9]+ mc:2\]$'
stream-ticks --delays 10 <&3 >delays
kill -INT $follower
wait $follower
has banner '10 records, 0 lost'
# The best delay, as a loaded machine may hold up any one.
between 0 "$(sort -n delays | sed -n 1p)" 100000 "the delay in microseconds"

etapdump -q -n -e sched.switch -e sched.waking --duration 500ms >dump &
follower=$!
wait $follower
has dump 'sched\.switch'
lacks dump " $follower +$follower .* (next=0 |sched\.waking)| target=$follower "
