#include "core/source/event/syntax.h"

#include <ctype.h>

#include "core/base/clock.h"

#define MODIFIER_LETTERS "ukhGHIDPp"

bool event_parse_number(const char *text, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*number = strtoull(text, &end, starts_with(text, "0x") ? 16 : 10);
	return !errno && !*end;
}

/* A probe's slashes belong to a path or a length, and its commas may be a template's. */
static bool is_probe(const char *text)
{
	return starts_with(text, "uprobe:") || starts_with(text, "mem:");
}

static size_t first_event_length(const char *list)
{
	bool probe = is_probe(list);
	size_t length = 0;
	int depth = 0;

	for (; list[length] && (list[length] != ',' || depth > 0); length++) {
		if (probe)
			depth += (list[length] == '<') - (list[length] == '>');
		else if (list[length] == '/')
			depth = !depth;
	}
	return length;
}

static bool is_modifiers(const char *text)
{
	return *text && !text[strspn(text, MODIFIER_LETTERS)];
}

static struct error *parse_modifiers(const char *text, struct event_modifiers *modifiers)
{
	size_t precise = 0;

	if (!is_modifiers(text))
		return error_usage("'%s' is no modifier: use u, k, h, p, P, G, H, I or D", text);
	for (const char *letter = text; *letter; letter++)
		precise += *letter == 'p';
	if (precise > PRECISE_MAX)
		return error_usage("ppp is the most precision that there is");
	*modifiers = (struct event_modifiers){
		.user = strchr(text, 'u'),
		.kernel = strchr(text, 'k'),
		.hypervisor = strchr(text, 'h'),
		.guest = strchr(text, 'G'),
		.host = strchr(text, 'H'),
		.not_idle = strchr(text, 'I'),
		.pinned = strchr(text, 'D'),
		.most_precise = strchr(text, 'P'),
		.precise = precise,
	};
	return NULL;
}

static struct error *set_rate(struct event_spec *spec, const struct event_term *term)
{
	bool by_period = same_text(term->name, "period");

	if (!term->has_value || !term->value || term->value > (by_period ? INT64_MAX : SECOND))
		return error_usage("%s needs a number above 0, as in /%s=100/", term->name,
				   term->name);
	spec->period = by_period ? term->value : 0;
	spec->frequency = by_period ? 0 : term->value;
	return NULL;
}

static struct error *add_term(struct event_spec *spec, char *text)
{
	struct event_term term = {.name = strsep(&text, "="), .value = 1};

	term.has_value = text;
	if (!*term.name)
		return error_usage("a term between the slashes has no name");
	if (same_text(term.name, "name") && text && *text) {
		free(spec->label);
		spec->label = xstrdup(text);
		return NULL;
	}
	if (text && !event_parse_number(text, &term.value))
		return error_usage("%s needs a number, not '%s'", term.name, text);
	if (same_text(term.name, "period") || same_text(term.name, "freq"))
		return set_rate(spec, &term);
	term.name = xstrdup(term.name);
	vec_push(&spec->terms, term);
	return NULL;
}

struct error *event_spec_add_terms(struct event_spec *spec, const char *terms)
{
	autofree char *copy = xstrdup(terms);

	for (char *rest = *copy ? copy : NULL; rest;)
		TRY(add_term(spec, strsep(&rest, ",")));
	return NULL;
}

/* The slash that opens the terms, or NULL. */
static char *find_terms(char *text)
{
	if (!is_probe(text))
		return strchr(text, '/');
	return ends_with(text, "/") ? memrchr(text, '/', strlen(text) - 1) : NULL;
}

/* Cuts "/terms/modifiers" off the name. */
static struct error *take_terms(struct event_spec *spec, const char **modifiers)
{
	char *opening = find_terms(spec->name);

	if (!opening)
		return NULL;

	char *closing = strchr(opening + 1, '/');

	if (!closing)
		return error_usage("a closing '/' is missing");
	*opening = *closing = '\0';
	if (closing[1])
		*modifiers = closing + 1 + (closing[1] == ':');
	return event_spec_add_terms(spec, opening + 1);
}

static struct error *parse_spec(struct event_spec *spec)
{
	const char *modifiers = NULL;

	if (spec->text[0] == '{')
		return error_usage("groups are not supported: list the events without braces");
	spec->name = xstrdup(spec->text);
	TRY(take_terms(spec, &modifiers));

	char *colon = strrchr(spec->name, ':');

	if (!modifiers && colon && !is_probe(spec->name) && is_modifiers(colon + 1)) {
		*colon = '\0';
		modifiers = colon + 1;
	}
	if (!*spec->name)
		return error_usage("its name is missing");
	if (modifiers)
		TRY(parse_modifiers(modifiers, &spec->modifiers));
	if (!spec->label)
		spec->label = spec->terms.count ? xstrdup(spec->text)
			      : modifiers	? xasprintf("%s:%s", spec->name, modifiers)
						: xstrdup(spec->name);
	return NULL;
}

struct error *event_specs_parse(const char *list, event_specs *specs)
{
	for (;; list++) {
		list += strspn(list, " ");

		size_t length = first_event_length(list);

		vec_push(specs, (struct event_spec){.text = xstrndup(list, length)});

		struct event_spec *spec = &vec_last(specs);

		TRY(error_context(parse_spec(spec), "event '%s'", spec->text));
		list += length;
		if (!*list)
			return NULL;
	}
}

void event_spec_free(struct event_spec *spec)
{
	vec_each(term, &spec->terms)
		free(term->name);
	vec_free(&spec->terms);
	free(spec->text);
	free(spec->name);
	free(spec->label);
}

void event_specs_free(event_specs *specs)
{
	vec_each(spec, specs)
		event_spec_free(spec);
	vec_free(specs);
}
