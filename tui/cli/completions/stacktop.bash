# shellcheck shell=bash
# Completion for stacktop. The commands and flags come from its own --help, so they never go stale.

_stacktop_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$word")
}

_stacktop_offer_paths() {
	compopt -o filenames 2>/dev/null
	_stacktop_offer "$1"
}

_stacktop_offer_processes() {
	# Any user can name a process, and compgen expands what it is given.
	_stacktop_offer -W "$(ps -eo pid=,comm= | sed '/[^[:alnum:] _.-]/d')"
}

_stacktop() {
	local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} help i

	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((COMP_CWORD == i + 1)); then
			_stacktop_offer -c
		else
			_stacktop_offer_paths -f
		fi
		return
	done

	# The shell splits --flag=value into three words.
	[[ $word == = ]] && word=
	[[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}

	# It splits at a colon too.
	if [[ ${COMP_WORDS[*]:0:COMP_CWORD+1} =~ --by(\ =)?\ field\ :(\ [a-z]+)?$ ]]; then
		word=${word#:}
		_stacktop_offer -W 'reason lock waker'
		return 0
	fi
	help=$("${1/#\~/$HOME}" --help 2>/dev/null)

	case $flag in
	--format) _stacktop_offer -W 'text folded stacks json svg dot speedscope pprof recording' ;;
	--call-graph) _stacktop_offer -W 'auto dwarf fp lbr' ;;
	--by) _stacktop_offer -W 'comm pid tid cpu cmdline user cgroup container unit capture field: none' ;;
	--weight) _stacktop_offer -W 'samples period field:' ;;
	--frames) _stacktop_offer -W 'all mixed script native' ;;
	--compare) _stacktop_offer -W 'totals rates' ;;
	--push-text) _stacktop_offer -W 'cmdline capture' ;;
	--unwinder) _stacktop_offer -W libunwind ;;
	--window) _stacktop_offer -W all ;;
	-e | --event)
		_stacktop_offer -W 'cpu off-cpu wall rss cycles instructions cache-misses branch-misses
			page-faults context-switches'
		;;
	-p | --pid) _stacktop_offer_processes ;;
	-u | --uid | --as) _stacktop_offer -u ;;
	-o | --output | --base) _stacktop_offer_paths -f ;;
	--symfs) _stacktop_offer_paths -d ;;
	*)
		if [[ $flag == -* && $help =~ " $flag"(", --"[a-z-]+)?" "[A-Z[] ]]; then
			COMPREPLY=()
		elif [[ $word == -* ]]; then
			_stacktop_offer -W "$(sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p' <<<"$help")"
		elif ((COMP_CWORD == 1)); then
			_stacktop_offer -W "$(sed -nE 's/^  stacktop ([a-z]+) .*/\1/p' <<<"$help" | sort -u)"
			((${#COMPREPLY[@]})) || _stacktop_offer_paths -f
		elif [[ ${COMP_WORDS[1]} =~ ^(report|view|diff|annotate)$ ]]; then
			_stacktop_offer_paths -f
		elif [[ ${COMP_WORDS[1]} == dump ]]; then
			_stacktop_offer_processes
		fi
		;;
	esac
	[[ ${COMPREPLY[*]} == field: ]] && compopt -o nospace 2>/dev/null
	return 0
}

complete -F _stacktop stacktop
