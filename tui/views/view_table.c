#include "tui/views/view_table.h"

const struct pane view_table[] = {
	{&functions_view, ACTION_FUNCTIONS, "functions", "Funcs"},
	{&tree_view, ACTION_TREE, "tree"},
	{&flame_view, ACTION_FLAME, "flame"},
	{&processes_view, ACTION_PROCESSES, "processes", "Procs"},
	{&libraries_view, ACTION_LIBRARIES, "libraries", "Libs"},
	{&timeline_view, ACTION_TIMELINE, "timeline"},
	{&stacks_view, ACTION_STACKS, "stacks"},
	{&durations_view, ACTION_DURATIONS, "durations"},
	{&zoom_view},
	{&annotate_view, ACTION_ANNOTATE},
	{&help_view, ACTION_HELP},
	{&messages_view, ACTION_MESSAGES},
	{0},
};
