# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Plays the captures of real traffic over the guest's sockets.

CAPTURES=$ROOT/tests/operations/captures

modprobe -q tun || true
ip tuntap add far0 mode tun
trap 'ip link delete far0' EXIT
ip address add 198.51.100.1 peer 198.51.100.2 dev far0
ip link set far0 up

# replayed NAME 'OPTION...' WAY:CAPTURE...: records $OUT/NAME.etap. A CAPTURE may be a glob.
replayed() {
	local arguments=() each file
	for each in "${@:3}"; do
		for file in "$CAPTURES"/${each#*:}.calls; do
			arguments+=("${each%:*}:$file")
		done
	done
	echo "${arguments[@]}" >"$OUT/$1.arguments"
	# shellcheck disable=SC2086
	etap record -q -o "$OUT/$1.etap" $2 -- operation-replay "${arguments[@]}"
}
