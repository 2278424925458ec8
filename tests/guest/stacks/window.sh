#!/bin/bash
# SPDX-License-Identifier: MIT
# A daemon with capabilities, and without root, gets the stacks of a window after its program has gone.
# tags: nodebug noarm64
# shellcheck source=tests/guest/stacks/_lib.sh
. "$ROOT/tests/guest/stacks/_lib.sh"
hung=

chmod 777 .
exits 1 as-user -u watcher stack-window refused.etap own 1 true
has stderr 'stacks_open: Operation not permitted'

start_hung
echo "$hung" >"$OUT/named"
start_hung
caps=+perfmon,+sys_admin,+sys_ptrace,+dac_read_search,+syslog,+ipc_lock
for runs in own $(scale '' 'sampler none' ''); do
	setpriv --reuid watcher --regid etap --clear-groups --inh-caps $caps --ambient-caps $caps \
		stack-window "$runs.etap" "$runs" "$(<"$OUT/named")" known-waits >/dev/null
	mv "$runs.etap" "$OUT"
done
