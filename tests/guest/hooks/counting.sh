#!/bin/bash
# SPDX-License-Identifier: MIT
# The first etap stat has its capture's own times, and etap enable does what it says or refuses.
# tags: nodebug
etap stat --json -e user.nap -- sh -c 'waits spans >/dev/null' >stdout
# The naps follow one another, so together they fit into the time that is covered.
equal "$(jq '.count == 3 and .to - .from > .sum and .per_second < 3e9 / .sum' stdout)" true "$(cat stdout)"

# Lasting totals begin when they are asked for, whatever an earlier tool has left.
earlier=$(etap stat --json -e sched.switch -d 10ms | jq .to)
etap enable --mode cumulative sched.switch
equal "$(etap stat --totals --json -e sched.switch | jq ".from > $earlier")" true "a later start"

exits 1 etap enable --type duration lock.waited
has stderr 'of the type contention, not duration'
exits 1 etap enable --mode cumulative sched.switch user
has stderr "keeps no totals of 'user'"
exits 0 etap enable --type duration lock.held 'lock.*' --mode cumulative
has stderr '^etap: 1 event on'
