# Completion for stacktop. The commands and flags come from its own --help, so they never go stale.

function __stacktop_before_dashes
    not contains -- -- (commandline -opc)
end

function __stacktop_command_line
    set -l words (commandline -opc) (commandline -ct)
    set -e words[1..(contains -i -- -- $words)]
    complete -C "$words"
end

function __stacktop_values -a name
    switch $name
        case format
            string join \n text folded stacks json svg dot speedscope pprof recording
        case call-graph
            string join \n auto dwarf fp lbr
        case by
            string join \n comm pid tid cpu cmdline user cgroup container unit capture field: none
            if commandline -ct | string match -q -- '*field:*'
                string join \n field:reason field:lock field:waker
            end
        case weight
            string join \n samples period field:
        case frames
            string join \n all mixed script native
        case compare
            string join \n totals rates
        case push-text
            string join \n cmdline capture
        case unwinder
            echo libunwind
        case window
            echo all
        case event
            string join \n cpu off-cpu wall rss cycles instructions cache-misses branch-misses \
                page-faults context-switches
        case pid
            __fish_complete_pids
            __fish_complete_proc
        case uid as
            __fish_complete_users
        case output base
            __fish_complete_path (commandline -ct | string replace -r -- '^--[a-z]+=' '')
        case symfs
            __fish_complete_directories
    end
end

complete -c stacktop -f
complete -c stacktop -n '__fish_seen_subcommand_from report view diff annotate' -F
complete -c stacktop -n 'test (count (commandline -opc)) = 1; and string length -q -- (commandline -ct)' -F
complete -c stacktop -n '__fish_seen_subcommand_from dump' -a '(__stacktop_values pid)'
complete -c stacktop -n 'not __stacktop_before_dashes' -a '(__stacktop_command_line)'

for line in (command stacktop --help 2>/dev/null)
    if set -l part (string match -r -- '^  stacktop ([a-z]+) .*  ([a-z].*)$' $line)
        complete -c stacktop -n 'test (count (commandline -opc)) = 1' -a $part[2] -d $part[3]
    else if set -l part (string match -r -- '^  [- ](.)[, ] --([a-z-]+) (\S*) +(.*)$' $line)
        set -l flag -l $part[3] -d $part[5]
        test $part[2] = ' '; or set -a flag -s $part[2]
        test -z $part[4]; or set -a flag -x -a "(__stacktop_values $part[3])"
        complete -c stacktop -n __stacktop_before_dashes $flag
    end
end
