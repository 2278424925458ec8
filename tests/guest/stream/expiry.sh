#!/bin/bash
# SPDX-License-Identifier: MIT
# CPUs that record nothing more keep the names that their old records use, and no later ones.
# tags: full
names() { etap info --json | grep -oP '"names":\K\d+'; }
expired() { [ "$(names)" -lt $((crowded - 150)) ]; }

etap enable -q user
stream-ticks early 1 >/dev/null
sleep 2 # A name that is born within a second of a record may be that record's.
for _ in {1..300}; do /bin/true; done
crowded=$(names)
# Each look leaves a few names of its own, so the looks are few.
for _ in {1..15}; do
	expired || sleep 2
done
expired || fail "$(names) names are left of $crowded"
prints 'early +user\.tick' etapdump -q
