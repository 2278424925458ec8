#!/bin/bash
# SPDX-License-Identifier: MIT
# What pairing adds to a write and its read, beside ftrace's system call events, which pair nothing.
# tags: icount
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

[ -e $tracing/set_event ] || mount -t tracefs none $tracing
printf 'syscalls:sys_%s\n' {enter,exit}_{read,write} >$tracing/set_event
for kind in "${kinds[@]}"; do
	target=
	[ "$kind" != pipe ] || target='<=900'
	row "added to a $kind write and read" instructions $((ours[$kind] - plain[$kind])) \
		"ftrace system calls" $(($(ipc-cost "$kind") - plain[$kind])) "$target"
done
: >$tracing/set_event
