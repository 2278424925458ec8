#!/bin/bash
# SPDX-License-Identifier: MIT
# Cost for a record, and losses, as more CPUs record at once.
# tags: icount
# vm: --cpus 8
lap_records=$((4096 + 4096 * 2 / 16))

# record CPUS PAUSE_MS LOAD: gives the row of losses, and leaves the median lap in ./traced
record() {
	etap record -q -o load.etap -e user -e ipc.send -e ipc.recv -- per_cpu_load "$1" "$2" >traced
	read -r records lost < <(etap info --json load.etap | jq -r '"\(.records) \(.lost)"')
	row "lost on $1 of 8 CPUs $3, of $((records + lost))" records "$lost" "" "" "<=0"
}

for cpus in 1 2 8; do
	plain=$(per_cpu_load $cpus 0)
	record $cpus 0 "in a flood"
	row "probes and pipe messages on $cpus of 8 CPUs" "instructions a record" \
		"$(awk "{ printf \"%.1f\", (\$1 - $plain) / $lap_records }" traced)"
	record $cpus $((lap_records / 100)) "at 100,000 records a second on each"
done
