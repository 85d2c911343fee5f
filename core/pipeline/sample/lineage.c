#include "core/pipeline/sample/lineage.h"

/* A daemon that keeps forking and exiting would otherwise keep all of its ancestors. */
#define DEPTH_MAX 256

static void set_text(const char **text, const char *value)
{
	free((char *)*text);
	*text = xstrdup_or_null(value);
}

static void clear_texts(struct identity *identity)
{
	for (size_t i = 0; i < IDENTITY_TEXTS; i++)
		set_text(identity_text(identity, i), NULL);
}

struct lineage *lineage_create(uint32_t pid, const char *name)
{
	struct lineage *lineage = xnew(struct lineage);

	*lineage = (struct lineage){{.pid = pid, .name = xstrdup(name)}, .references = 1};
	return lineage;
}

static void set_parent(struct lineage *lineage, struct lineage *parent)
{
	for (const struct lineage *at = parent; at; at = at->parent)
		if (at == lineage)
			return;
	lineage->identity.parent_pid = parent->identity.pid;
	lineage->identity.parent_started = parent->identity.started;
	if (parent->depth >= DEPTH_MAX)
		return;
	lineage->parent = parent;
	lineage->depth = parent->depth + 1;
	parent->references++;
}

struct lineage *lineage_fork(struct lineage *parent, uint32_t pid, const char *name,
			     uint64_t started)
{
	struct lineage *child = lineage_create(pid, name);

	for (size_t i = 0; i < IDENTITY_TEXTS; i++)
		set_text(identity_text(&child->identity, i), *identity_text(&parent->identity, i));
	set_text(&child->identity.name, name);
	child->identity.started = started;
	child->is_inherited = true;
	set_parent(child, parent);
	return child;
}

void lineage_unref(struct lineage *lineage)
{
	while (lineage && !--lineage->references) {
		struct lineage *parent = lineage->parent;

		clear_texts(&lineage->identity);
		free(lineage);
		lineage = parent;
	}
}

void lineage_exec(struct lineage *lineage, const char *name)
{
	lineage->identity.ended = 0;
	clear_texts(&lineage->identity);
	set_text(&lineage->identity.name, name);
}

void lineage_rename(struct lineage *lineage, const char *name)
{
	if (lineage->is_inherited && !same_text(name, lineage->identity.name))
		set_text(&lineage->identity.cmdline, NULL);
	set_text(&lineage->identity.name, name);
}

void lineage_update(struct lineage *lineage, const struct record_identity *record,
		    struct lineage *parent)
{
	struct identity *identity = &lineage->identity;
	struct label_list labels = identity_labels(record);

	for (struct label label; label_next(&labels, &label);) {
		/* The container and the unit follow the cgroup, if it has them. */
		if (same_text(label.key, LABEL_KEY_CGROUP)) {
			set_text(&identity->container, NULL);
			set_text(&identity->unit, NULL);
		}
		lineage->is_inherited &= !same_text(label.key, LABEL_KEY_CMDLINE);
		set_text(identity_text(identity, identity_key_position(label.key)), label.text);
	}

	/* An orphan stays under the process that started it. */
	if (identity->parent_pid)
		return;
	identity->parent_pid = record->parent_pid;
	if (parent)
		set_parent(lineage, parent);
}

void lineage_publish(struct lineage *lineage, struct profile_builder *builder)
{
	do {
		lineage->identity.id = builder_identity(builder, &lineage->identity);
		lineage = lineage->parent;
	} while (lineage && !lineage->identity.id);
}

void lineage_republish(struct lineage *lineage, struct profile_builder *builder, uint64_t renewal)
{
	for (; lineage && lineage->identity.id && lineage->renewal != renewal;
	     lineage = lineage->parent) {
		lineage->renewal = renewal;
		builder_identity(builder, &lineage->identity);
	}
}
