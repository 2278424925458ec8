#!/bin/bash
# SPDX-License-Identifier: MIT
# A deadlock shows its holder, a flood of locks is counted exactly, and futexes need no preload.
# tags: nodebug noarm64
row_of() {
	jq -r "select(.name == \"table_lock\") | $1" stdout
}

exits 137 etap locks --json -- convoy deadlock
equal "$(row_of '"\(.unfinished) \(.sites[0].comm) \(.holders[0].caller.function)"')" "1 stuck never_let_go"

count=$(scale 40000 1000000)
exits 0 etap locks --json -- convoy "$count"
equal "$(row_of '"\(.holds) \(.lost)"')" "$((2 * count + 1)) 0" "holds and losses"

exits 0 etap locks --json --no-preload -n 1 -- convoy
equal "$(jq -r '"\(.kind) \(.sites[0].comm)"' stdout)" "futex server"
between 12 "$(jq .waits stdout)" 24 waits
