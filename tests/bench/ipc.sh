#!/bin/bash
# SPDX-License-Identifier: MIT
# What positions add to a write and its read, beside ftrace's system call events and the kernel's own pairing.
# tags: icount
# timeout: 300
kinds=(pipe unix tcp udp)
declare -A plain ours paired
declare -A targets=([pipe]=900 [unix]=700 [tcp]=300 [udp]=700)
tracing=/sys/kernel/tracing

for kind in "${kinds[@]}"; do
	plain[$kind]=$(ipc-cost "$kind")
done
etap enable position ipc.arrive ipc.socket ipc.unsent ipc.adopt ipc.label
for kind in "${kinds[@]}"; do
	ours[$kind]=$(ipc-cost "$kind")
done
etap enable ipc
etap disable position
for kind in "${kinds[@]}"; do
	paired[$kind]=$(ipc-cost "$kind")
done
etap disable ipc
memory=$(CONNECTIONS=10000 etap record -q -o /dev/null -e position -- ipc-cases crowd)
equal "$(jq .ipc_untracked <<<"$memory")" 0 "connections without a channel"
row "the module's memory with 10,000 connections open" MiB "$(jq '.ipc_memory / 104857.6 | round / 10' <<<"$memory")" "" "" "<=20"

[ -e $tracing/set_event ] || mount -t tracefs none $tracing
printf 'syscalls:sys_%s\n' {enter,exit}_{read,write} >$tracing/set_event
for kind in "${kinds[@]}"; do
	row "added to a $kind write and read" instructions $((ours[$kind] - plain[$kind])) \
		"ftrace system calls" $(($(ipc-cost "$kind") - plain[$kind])) "<=${targets[$kind]}"
	row "the same, paired in the kernel" instructions $((paired[$kind] - plain[$kind]))
done
: >$tracing/set_event
