#!/bin/bash
# SPDX-License-Identifier: MIT
# Payloads are off by default, and a member of the group etap can neither ask for nor read them.
etap record -o "$OUT/plain.etap" -e ipc.send -- ipc-cases secrets
exits 1 as-user -u watcher etap record -o /dev/null --payload 8 -- true
has stderr 'root'
exits 2 etap record --payload 257 -- true
exits 0 etap record -e user --payload 8 -- true
has stderr 'keeps nothing'

etap record -o "$OUT/payload.etap" -e ipc.send --payload 8 -- bash -c '
	ipc-cases secrets
	as-user -u watcher etapdump >during 2>why-not
	echo $? >status'
equal "$(cat status)" 1 "a member's status during the capture"
has why-not 'payload'
lacks during 'ipc\.send'
as-user -u watcher etapdump >after
lacks after 'ipc\.send'

# A capture that starts in mid-traffic has payloads from its first message on.
(
	printf chatter >/proc/self/comm
	while :; do echo abc; done
) | cat >/dev/null &
etap record -o "$OUT/early.etap" -e ipc.send --payload 8 -- sleep 0.3
