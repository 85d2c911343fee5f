#include "core/profile/query/grouping.h"

#include "core/base/hash.h"
#include "core/model/sql_mask.h"

const char *recorded_label_value(const struct labels *labels, const char *key,
				 struct figure *digits)
{
	char field[32];

	if (!identity_key_position(key))
		return label_value(labels->list, key, digits);
	if (labels->identity)
		return identity_value(labels->identity, key);
	snprintf(field, sizeof(field), LABEL_KEY_FIELD "%s", key);
	return label_value(labels->list, field, digits);
}

char *shown_label_value(const struct query *query, const char *key, const struct labels *labels)
{
	struct figure digits;

	if (query->no_cmdline && is_cmdline_key(key))
		return NULL;

	char *value = xstrdup_or_null(recorded_label_value(labels, key, &digits));
	bool masks = value && query->masks_literals && same_text(key, LABEL_KEY_CAPTURE);

	return masks ? sql_mask(value) : value;
}

static char *label_group(const struct query *query, const struct labels *labels)
{
	const char *key = query->by_label;
	autofree char *value = shown_label_value(query, key, labels);
	const char *name = labels->process ?: labels->comm;

	/* As in ps, a kernel thread has its name in brackets. */
	if (name && same_text(key, LABEL_KEY_CMDLINE) && (!value || !*value))
		return value ? xasprintf("[%s]", name) : xasprintf("%s [no cmdline]", name);
	if (value && starts_with(key, LABEL_KEY_FIELD))
		return xasprintf("%s=%s", label_name(key), value);
	return value && *value ? xstrdup(value) : xasprintf("[no %s]", label_name(key));
}

static char *task_group(const char *name, uint32_t id)
{
	if (!id)
		return name ? xstrdup(name) : NULL;
	return name ? xasprintf("%s-%u", name, id) : xasprintf("%u", id);
}

/* Python numbers its unnamed threads, and a server may start one for each request. */
static char *comm_group(const struct labels *labels)
{
	const char *comm = labels->comm;

	if (!labels->script || labels->script == SCRIPT_NOT_RECORDED || !comm ||
	    !starts_with(comm, "Thread-"))
		return task_group(comm, 0);

	const char *number = comm + strlen("Thread-"),
		   *rest = number + strspn(number, "0123456789");

	return rest > number && (!*rest || starts_with(rest, " (")) ? xasprintf("Thread%s", rest)
								    : task_group(comm, 0);
}

char *group_name(const struct query *query, const struct labels *labels)
{
	switch (query->by) {
	case BY_COMM:
		return comm_group(labels);
	case BY_PID:
		/* Folded text whose root may be a function has that name only for filters. */
		if (!labels->pid && !labels->comm)
			return NULL;
		return task_group(labels->process ?: labels->comm, labels->pid);
	case BY_TID:
		return task_group(labels->comm, labels->tid);
	case BY_CPU:
		return labels->cpu < 0 ? xstrdup("[no cpu]") : xasprintf("cpu%d", labels->cpu);
	case BY_LABEL:
		return label_group(query, labels);
	case BY_NOTHING:
		break;
	}
	return NULL;
}

char *cut_name(const struct labels *labels)
{
	if (!stack_is_cut(labels->status))
		return NULL;
	return xasprintf(CUT_PREFIX "%s]", stack_status_name(labels->status));
}

function_id root_function_id(const char *name)
{
	return hash_text(UINT64_MAX - 1, name) ?: 1;
}

bool is_under_root(const struct query *query, const struct labels *labels, function_id id)
{
	struct query shown = *query; /* the id is that of a root on the screen */

	shown.no_cmdline = false;

	autofree char *group = id ? group_name(&shown, labels) : NULL;
	autofree char *cut = id ? cut_name(labels) : NULL;

	return (group && root_function_id(group) == id) || (cut && root_function_id(cut) == id);
}
