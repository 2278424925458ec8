#!/bin/bash
# SPDX-License-Identifier: MIT
# Cost for a record, and losses, as more CPUs record at once. The clock counts all CPUs' instructions.
# tags: icount
# vm: --cpus 8
each=100000
for cpus in 1 2 8; do
	plain=$(per_cpu_load $cpus $each)
	etap enable user ipc.send ipc.recv
	etap clear
	traced=$(per_cpu_load $cpus $each)
	records=$(etap info --json | jq .emitted)
	etap disable '*'
	etap record -q -o load.etap -e user -e ipc.send -e ipc.recv -- per_cpu_load $cpus $each >/dev/null
	row "probes and pipe messages on $cpus of 8 CPUs" "instructions a record" $(((traced - plain) / records))
	row "lost by etap record there, of $records" records "$(etap info --json load.etap | jq .lost)" "" "" "<=0"
done
