#include "symbols/elf/name_label.h"

static const char *with_label(const char *text, const char *label, struct arena *arena)
{
	autofree char *joined = text ? xasprintf("%s [%s]", text, label) : NULL;

	return arena_strdup(arena, joined);
}

void site_add_label(struct code_site *site, const char *label, struct arena *arena)
{
	autofree char *aliases = site->aliases ? xasprintf("%s\n%s", site->name, site->aliases)
					       : xstrdup(site->name);

	site->aliases = arena_strdup(arena, aliases);
	site->name = with_label(site->name, label, arena);
	site->signature = with_label(site->signature, label, arena);
}

size_t length_without_label(const char *name)
{
	const char *bracket = ends_with(name, "]") ? strrchr(name, '[') : NULL;

	if (!bracket || bracket == name || bracket[-1] != ' ' || bracket[1] == ']')
		return strlen(name);
	return (size_t)(bracket - 1 - name);
}
