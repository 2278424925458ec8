#!/bin/bash
# SPDX-License-Identifier: MIT
# etapd's memory and database with PostgreSQL under pgbench. A day's growth is extrapolated.
# tags: guest nomodule
# timeout: 300
# shellcheck source=tests/guest/prof/_lib.sh
. "$ROOT/tests/guest/prof/_lib.sh"
# shellcheck source=tests/guest/prof/_postgres.sh
. "$ROOT/tests/guest/prof/_postgres.sh"

# The peak of the process that saves counts what it shares with the daemon a second time.
python3 -c '
import os, resource, sys
os.waitpid(os.spawnvp(os.P_NOWAIT, "etapd", ["etapd", "--foreground", "--db", "db", "--rate", "999"]), 0)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' >peak &
wait_for etapctl status >/dev/null 2>&1
pgbench_for 1
declare -a epochs
for seconds in 2 10; do
	epochs+=("$(etapctl epoch)")
	pgbench_for $seconds
done
daemon=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$(status pid)/status")
etapctl quit
wait $!
row "etapd's resident memory" MiB $((daemon / 1024)) "" "" '<=100'
row "with a save's peak added" MiB $(((daemon + $(cat peak)) / 1024)) "" "" '<=100'

for epoch in "${epochs[@]}"; do
	prof_age db "$epoch"
	sqlite3 -separator ' ' "db/$epoch.db" "SELECT sum(samples), sum(length(stacks)),
		(SELECT sum(payload) FROM dbstat WHERE name != 'slices') FROM slices"
done >sizes
cat sizes

# New stacks and names get rarer with time: each is fitted with a power of the number of samples.
read -r each day < <(awk 'function at_day(small, large) { return large * (99 * 86400 / $1) ^ (log(large / small) / log($1 / n)) }
	NR == 1 { n = $1; stacks = $2; names = $3; next }
	{ printf "%.1f %.1f\n", $2 / $1, (at_day(stacks, $2) + at_day(names, $3)) / 1e6 }' sizes)
row "stacks in a short epoch" "bytes a sample" "$each"
row "database, for each busy CPU, extrapolated" "MB a day" "$day" "" "" '<=1.4'
