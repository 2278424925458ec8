# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for ETAP's programs. Commands are read from --help, and options from --list-options.

# Offers the lines of standard input. Apps choose event names, so none goes through compgen's expansion.
_etap_offer() {
	local word
	while IFS= read -r word; do
		[[ $word != "$current"* || ! $word =~ ^[[:alnum:]_.-]+$ ]] || COMPREPLY+=("$word")
	done
}

# Offers the values that suit the option before the cursor. Fails if that word is no option with a value.
_etap_value() {
	local name letter value
	while IFS=$'\t' read -r name _ letter value; do
		[[ ($previous == "$name" || $previous == "$letter") && $value == [^[]* ]] || continue
		case $value in
		PID) _etap_offer < <(cd /proc && printf '%s\n' [0-9]*) ;;
		TID) _etap_offer < <(printf '%s\n' /proc/[0-9]*/task/* | sed 's|.*/||') ;;
		NAME) _etap_offer < <(sort -u /proc/[0-9]*/comm 2>/dev/null) ;;
		PATTERN) _etap_events ;;
		*'|'*) _etap_offer < <(tr '|' '\n' <<<"$value") ;;
		esac
		return 0
	done < <("${command[@]}" --list-options 2>/dev/null)
	return 1
}

_etap_events() {
	_etap_offer < <("${command[0]%etap*}etap" list 2>/dev/null | awk '$1 ~ /\./ { print $1 }')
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
		_etap_offer < <("${command[@]}" --list-options 2>/dev/null | cut -f2 | sort -u)
	elif ! _etap_value && [[ ${command[1]-} =~ ^(enable|disable|list)$ ]]; then
		_etap_events
	fi
}

complete -o default -F _etap etap etapdump etapd etapd-publish etapctl
