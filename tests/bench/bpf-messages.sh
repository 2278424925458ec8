#!/bin/bash
# SPDX-License-Identifier: MIT
# What BPF adds to a message, and a watching etapd with BPF to real servers, beside the module and bpftrace.
# tags: icount
# timeout: 1800
# shellcheck source=tests/lib/servers.sh
. "$ROOT/tests/lib/servers.sh"
# shellcheck source=tests/lib/costs.sh
. "$ROOT/tests/lib/costs.sh"

# The kernel takes seconds to detach the programs of the run before.
export CATCH_UP=0.25 PAUSE=8
kinds=(pipe unix tcp udp)

# It prints a line for each send and each read, but not where in the channel those lie.
print_calls='kretprobe:pipe_write, kretprobe:pipe_read, kretprobe:unix_stream_sendmsg, kretprobe:unix_stream_recvmsg,
	kretprobe:tcp_sendmsg, kretprobe:tcp_recvmsg, kretprobe:udp_sendmsg, kretprobe:udp_recvmsg
	/comm == "ipc-cost"/ { printf("%lu %d %d\n", nsecs, tid, retval); }'
# It keeps a histogram from each read to the next send, and nothing by which to explain one.
# shellcheck disable=SC2016
time_exchanges='kprobe:tcp_rcv_space_adjust { @began[arg0] = nsecs; }
	kprobe:tcp_sendmsg { $began = @began[arg0]; if ($began) { @latency[comm] = hist(nsecs - $began); } }'

# by_bpftrace PROGRAM COMMAND...
by_bpftrace() {
	rm -f traced
	bpftrace -q -B line -e "$1 interval:s:1 { printf(\"attached\\n\"); }" >traced 2>bpftrace.log &
	until grep -qs attached traced; do
		kill -0 $! || fail "$(cat bpftrace.log)"
		sleep 0.5
	done
	"${@:2}"
	kill $!
	wait $! || fail "$(cat bpftrace.log)"
}

# shellcheck disable=SC2016
each_kind='for kind; do ipc-cost $kind; done'

messages() {
	local plain module bpf traced i costs=(sh -c "$each_kind" sh "${kinds[@]}")
	local record=(etap record -q -o /dev/null -e position -e ipc.arrive -e ipc.socket)
	mapfile -t plain < <("${costs[@]}")
	mapfile -t module < <("${record[@]}" --producer module -- "${costs[@]}")
	mapfile -t bpf < <("${record[@]}" --producer bpf -- "${costs[@]}")
	sleep $PAUSE
	by_bpftrace "$print_calls" "${costs[@]}" >costs
	mapfile -t traced <costs
	for i in "${!kinds[@]}"; do
		row "added to a ${kinds[i]} write and read by BPF" instructions $((bpf[i] - plain[i])) \
			bpftrace $((traced[i] - plain[i]))
		row "  by the module" instructions $((module[i] - plain[i]))
	done
}

both_loads() {
	warmed "$redis 1000" "$redis 10000"
	warmed "$pgbench 20" "$pgbench 200"
}

# run_as KIND: prints the cost of each load.
run_as() {
	case $1 in
	plain) both_loads ;;
	bpftrace) by_bpftrace "$time_exchanges" both_loads ;;
	*) while_watching both_loads --producer "$1" --over 100ms --rate 0 --no-operations --no-stacks ;;
	esac
}

# A server's tables age from run to run, so the kinds of run go forth and back, and turn at bpftrace.
servers() {
	local redis="redis-benchmark -q -t get,set -c 8 -n" kind costs load
	local pgbench="$PG_BIN/pgbench -h 127.0.0.1 -U postgres -n -c 4 postgres -t"
	local titles=("20,000 requests of redis-benchmark" "800 transactions of pgbench") targets=("<=7" "<=2.5")
	local -A sum=()
	start_redis
	start_postgres
	"$PG_BIN/pgbench" -q -h 127.0.0.1 -U postgres -i -I dtGp postgres 2>/dev/null
	for kind in plain module bpf bpftrace bpf module plain; do
		run_as $kind >costs
		mapfile -t costs <costs
		echo "$kind: ${costs[*]}"
		((sum[0$kind] += costs[0], sum[1$kind] += costs[1]))
	done
	for load in 0 1; do
		row "${titles[load]}, untraced" "million instructions" $((sum[${load}plain] / 2000000))
		row "added by watching with BPF" "% instructions" "$(percent "${sum[${load}bpf]}" "${sum[${load}plain]}")" \
			"a histogram by bpftrace" "$(percent $((2 * sum[${load}bpftrace])) "${sum[${load}plain]}")" "${targets[load]}"
		row "  with the module" "% instructions" "$(percent "${sum[${load}module]}" "${sum[${load}plain]}")"
	done
}

tracing=/sys/kernel/tracing
[ -e $tracing/set_event ] || mount -t tracefs none $tracing
[ -e /sys/kernel/debug/tracing ] || mount -t debugfs none /sys/kernel/debug
export WAIT=3600
for part in ${PARTS:-messages servers}; do
	$part
done
