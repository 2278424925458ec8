#!/bin/bash
# SPDX-License-Identifier: MIT
# No main cost has risen by a tenth over tests/guest/costs/baseline.txt. These are counts, not times.
# tags: nodebug
# vm: --icount
risen=()

# check NAME WITH WITHOUT [DIVISOR]
check() {
	local cost limit
	cost=$(awk "BEGIN { printf \"%.0f\", ($2 - $3) / ${4:-1} }")
	limit=$(awk -v name="$1" '$1 == name { print $2 }' "$ROOT/tests/guest/costs/baseline.txt")
	echo "$1 $cost"
	between 1 "$cost" 1000000 "$1"
	((cost * 10 < limit * 11)) || risen+=("$1 from $limit to $cost")
}

empty=$(probe_cost empty 100000)
check probe-off "$(probe_cost event 100000)" "$empty"
switches=$(ping_pong yield 5000)
pipe=$(ipc-cost pipe)
tcp=$(ipc-cost tcp)

etap enable -q user
check event "$(probe_cost event 200000)" 0
check span "$(probe_cost span 100000)" 0
etap disable -q user
etap enable -q sched.switch
check switch "$(ping_pong yield 5000)" "$switches" 2
etap disable -q sched.switch
etap enable -q position ipc.arrive ipc.socket ipc.unsent ipc.adopt ipc.label
check pipe "$(ipc-cost pipe)" "$pipe"
check tcp "$(ipc-cost tcp)" "$tcp"
etap disable -q --all

# The first load touches the recorder's memory, which is part of its start.
recorder=$(etap record -q --background -e position,sched.switch,sched.waking -o trips.etap)
for _ in 1 2; do
	read -r before _ <"/proc/$recorder/schedstat"
	ping_pong pipe 12000 >/dev/null
	sleep 1.5
done
read -r after _ <"/proc/$recorder/schedstat"
kill "$recorder"
wait_for test ! -e "/proc/$recorder/fd/0"
check recorder "$after" "$before" $(($(etap info --json trips.etap | jq .records) / 2))

[ ${#risen[@]} = 0 ] || fail "instructions have risen: ${risen[*]}"
