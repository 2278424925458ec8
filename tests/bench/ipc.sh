#!/bin/bash
# SPDX-License-Identifier: MIT
# What pairing adds to a write and its read, beside ftrace's system call events, which pair nothing.
# tags: icount
# timeout: 300
kinds=(pipe unix tcp udp)
declare -A plain ours
tracing=/sys/kernel/tracing

for kind in "${kinds[@]}"; do
	plain[$kind]=$(ipc-cost "$kind")
done
etap enable ipc
for kind in "${kinds[@]}"; do
	ours[$kind]=$(ipc-cost "$kind")
done
etap disable ipc
memory=$(CONNECTIONS=10000 etap record -q -o /dev/null -e ipc -- ipc-cases crowd)
equal "$(jq .ipc_untracked <<<"$memory")" 0 "connections without a channel"
row "pairing's memory with 10,000 connections open" MiB "$(jq '.ipc_memory / 104857.6 | round / 10' <<<"$memory")" "" "" "<=20"

[ -e $tracing/set_event ] || mount -t tracefs none $tracing
printf 'syscalls:sys_%s\n' {enter,exit}_{read,write} >$tracing/set_event
for kind in "${kinds[@]}"; do
	target=
	[ "$kind" != pipe ] || target='<=900'
	row "added to a $kind write and read" instructions $((ours[$kind] - plain[$kind])) \
		"ftrace system calls" $(($(ipc-cost "$kind") - plain[$kind])) "$target"
done
: >$tracing/set_event
