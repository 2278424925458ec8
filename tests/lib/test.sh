# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What every shell test and benchmark starts with. A command that fails ends the test.
set -eEu -o pipefail
trap 'echo "FAIL: ${BASH_SOURCE[0]##*/}:$LINENO: status $?: $BASH_COMMAND" >&2' ERR

fail() {
	echo "FAIL: ${BASH_SOURCE[-1]##*/}:${BASH_LINENO[-2]}: $*" >&2
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

# equal GOT WANTED [WHAT]
equal() {
	[ "$1" = "$2" ] || fail "${3:-value} is '$1', not '$2'"
}

# between LOW GOT HIGH [WHAT], of integers
between() {
	{ [ "$1" -le "$2" ] && [ "$2" -le "$3" ]; } || fail "${4:-value} is '$2', not from $1 to $3"
}

# has FILE REGEX; lacks FILE REGEX
has() {
	grep -aEq -- "$2" "$1" || fail "no /$2/ in $1:"$'\n'"$(head -c 2000 "$1")"
}

lacks() {
	[ -r "$1" ] || fail "cannot read $1"
	! grep -aE -m3 -- "$2" "$1" >&2 || fail "/$2/ is in $1"
}

# prints REGEX COMMAND...: whether the command succeeds and prints a match
prints() {
	local output
	output=$("${@:2}") && grep -aEq -- "$1" <<<"$output"
}

# exits STATUS COMMAND...: leaves its output in ./stdout and ./stderr
exits() {
	local status=0
	"${@:2}" >stdout 2>stderr || status=$?
	[ $status = "$1" ] || fail "'${*:2}' ended with $status, not $1:"$'\n'"$(head -c 2000 stderr)"
}

# wait_for COMMAND...: until it succeeds, for at most $WAIT seconds
wait_for() {
	local deadline=$((SECONDS + ${WAIT:-60})) tries=0
	until "$@"; do
		# Tries are counted too, as a guest's clock may leap.
		((SECONDS < deadline || ++tries < 50)) || fail "waited in vain for: $*"
		sleep 0.1
	done
}

# Programs that start from now on get random addresses, as they do outside the guest.
randomize_addresses() {
	echo 2 >/proc/sys/kernel/randomize_va_space
}

# scale USUAL FULL [SLOW]: prints the count for this run. SLOW is a fifth of USUAL unless given.
scale() {
	if [[ ${KERNEL:-} == debug || ${KERNEL:-} == arm64 ]]; then
		echo "${3:-$((($1 + 4) / 5))}"
	elif [ "${ETAP_TEST_FULL:-0}" = 1 ]; then
		echo "$2"
	else
		echo "$1"
	fi
}

# row WORK UNIT OURS [PEER_NAME PEER [TARGET]]: one line of `make bench`
row() {
	printf 'ROW\t%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$2" "$3" "${4:-}" "${5:-}" "${6:-}"
}
