# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for ETAP's programs. Commands and options are read from --help.

# Offers the lines of standard input. Apps choose event names, so none goes through compgen's expansion.
_etap_offer() {
	local word
	while IFS= read -r word; do
		[[ $word != "$current"* || ! $word =~ ^[[:alnum:]_.-]+$ ]] || COMPREPLY+=("$word")
	done
}

_etap() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local command=("${COMP_WORDS[0]/#\~/$HOME}") n
	COMPREPLY=()
	for ((n = 1; n < COMP_CWORD; n++)); do
		if [[ ${COMP_WORDS[n]} == -- ]]; then
			! declare -F _command_offset >/dev/null || _command_offset $((n + 1))
			return
		fi
	done
	case ${command[0]##*/} in
	etap | etapctl)
		if [[ $current != -* && ($COMP_CWORD == 1 || ${COMP_WORDS[1]} == help) ]]; then
			_etap_offer < <("${command[@]}" --help 2>/dev/null | sed -En 's/^  ([a-z]+)( [][A-Z.a-z|-]+)*  .*/\1/p' |
				grep -v ^etap)
			return
		fi
		[[ ${command[0]} == *ctl || $COMP_CWORD == 1 ]] || command+=("${COMP_WORDS[1]}")
		;;
	esac
	if [[ $current == -* ]]; then
		_etap_offer < <("${command[@]}" --help 2>/dev/null | grep -E '^ +-' | grep -oE -- '--[a-z][a-z0-9-]*' | sort -u)
	elif [[ $previous == -p || $previous == --pid ]]; then
		_etap_offer < <(cd /proc && printf '%s\n' [0-9]*)
	elif [[ $previous == --format && ${command[1]-} == export ]]; then
		_etap_offer < <(printf '%s\n' perfetto ctf otlp)
	elif [[ $previous == -e || $previous == --event || ${command[1]-} =~ ^(enable|disable|list)$ ]]; then
		_etap_offer < <("${command[0]%etap*}etap" list 2>/dev/null | awk '$1 ~ /\./ { print $1 }')
	fi
}

complete -o default -F _etap etap etapdump etapd etapctl
