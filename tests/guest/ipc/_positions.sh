#!/bin/bash
# SPDX-License-Identifier: MIT
# Runs another test of this folder with positions recorded in place of the kernel's own pairing.

# Stands in for the command in the test that is run.
etap() {
	local word words=()
	for word in "$@"; do
		case $word in
		ipc) words+=(position -e sched.switch -e 'ipc.a*' -e 'ipc.b*' -e ipc.label -e ipc.unsent) ;;
		ipc.send) words+=(position) ;;
		ipc.recv) words+=(user.probe) ;;
		*) words+=("$word") ;;
		esac
	done
	command etap "${words[@]}"
}

# shellcheck source=/dev/null
. "$ROOT/tests/guest/ipc/$1.sh"
