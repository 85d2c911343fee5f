#compdef stacktop
# The commands and flags come from stacktop's own --help, so they never go stale.

local -a subcommands specs match mbegin mend
local line name letter argument text
local -A values=(
	format '(text folded stacks json svg dot speedscope pprof recording)'
	call-graph '(auto dwarf fp lbr)'
	by '(comm pid tid cpu cmdline user cgroup container unit capture field\: none)'
	weight '(samples period field\:)'
	frames '(all mixed script native)'
	compare '(totals rates)'
	push-text '(cmdline capture)'
	unwinder '(libunwind)'
	window '(all)'
	event '(cpu off-cpu wall rss cycles instructions cache-misses branch-misses page-faults
		context-switches)'
	pid '_alternative "processes\:process\:_pids" "names\:name\:_process_names -a"'
	uid _users
	as _users
	output _files
	base _files
	symfs _directories
)

[[ $PREFIX == *field:* ]] && values[by]='(field\:reason field\:lock field\:waker)'

local dashes=${words[(i)--]}
if ((dashes < CURRENT)); then
	shift $dashes words
	((CURRENT -= dashes))
	_normal
	return
fi

for line in ${(f)"$(_call_program options $words[1] --help)"}; do
	if [[ $line =~ '^  stacktop ([a-z]+) .*  ([a-z].*)$' ]]; then
		subcommands+=("$match[1]:$match[2]")
	elif [[ $line =~ '^  (-., |    )--([a-z-]+) ([^ ]*) +(.*)$' ]]; then
		letter=${match[1]%%[, ]*} name=$match[2] argument=${match[3]//:/\\:}
		text="[${match[4]//(#b)([][:])/\\$match[1]}]${argument:+:$argument:${values[$name]- }}"
		specs+=("*--$name${argument:+=}$text")
		[[ -n $letter ]] && specs+=("*$letter${argument:++}$text")
	fi
done

if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
	_describe command subcommands || _files
elif [[ $words[2] == (report|view|diff|annotate) ]]; then
	_arguments -s $specs '*:profile:_files'
elif [[ $words[2] == dump ]]; then
	_arguments -s $specs "*:process:$values[pid]"
else
	_arguments -s $specs '*: :'
fi
