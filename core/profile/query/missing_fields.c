#include "core/profile/query/missing_fields.h"

#include "core/profile/query/selection.h"

#define LISTED_MAX 12

static bool is_missing(const struct profile *profile, const char *key)
{
	return (starts_with(key, LABEL_KEY_FIELD) || identity_key_position(key)) &&
	       !profile_has_label(profile, key);
}

static const char *list_fields(const struct profile *profile, struct arena *arena)
{
	cleanup(map_free) struct map seen = {0};
	autobuffer struct buffer names = {0};
	struct label label;

	vec_each(labels, &profile->tables.labels) {
		for (struct label_list rest = labels->list; label_next(&rest, &label);) {
			uint64_t key = hash_text(0, label.key) | 1;

			if (!starts_with(label.key, LABEL_KEY_FIELD) || map_get(&seen, key))
				continue;
			map_put(&seen, key, 1);
			if (seen.count <= LISTED_MAX)
				buffer_printf(&names, "%s%.40s", names.size ? ", " : "",
					      label_name(label.key));
		}
	}
	if (seen.count > LISTED_MAX)
		buffer_printf(&names, " and %zu more", seen.count - LISTED_MAX);
	return text_sanitize(arena_strdup(arena, names.size ? names.data : "none"));
}

void find_missing_fields(const struct profile *profile, struct snapshot *snapshot)
{
	const struct query *query = &snapshot->query;
	struct missing_fields *missing = &snapshot->missing_fields;

	missing->by = query->by == BY_LABEL && is_missing(profile, query->by_label);
	missing->weight = query->weight == WEIGH_LABEL && is_missing(profile, query->weight_label);
	if (missing->by || missing->weight)
		missing->others = list_fields(profile, &snapshot->arena);
}

static void explain_field(const struct snapshot *snapshot, const char *key, bool is_complete,
			  struct notices *notices)
{
	if (is_complete)
		notice_warning(notices, "field-missing", label_name(key),
			       snapshot->missing_fields.others);
	else
		notice_warning(notices, "field-missing-so-far", label_name(key));
}

static void explain_identity(const char *key, struct notices *notices)
{
	if (same_text(key, LABEL_KEY_CONTAINER) || same_text(key, LABEL_KEY_UNIT))
		notice_warning(notices, "no-sample-in-service", key);
	else
		notice_warning(notices, "identity-missing", key);
}

void snapshot_explain_fields(const struct snapshot *snapshot, bool is_complete,
			     struct notices *notices)
{
	const struct query *query = &snapshot->query;

	if (snapshot->missing_fields.by && identity_key_position(query->by_label))
		explain_identity(query->by_label, notices);
	else if (snapshot->missing_fields.by)
		explain_field(snapshot, query->by_label, is_complete, notices);
	else if (is_complete &&
		 snapshot->missing_fields.without_cmdline * 100 > snapshot->columns[0].samples)
		notice_info(notices, "cmdlines-missed", snapshot->missing_fields.without_cmdline);
	if (snapshot->missing_fields.weight)
		explain_field(snapshot, query->weight_label, is_complete, notices);
	else if (is_complete && query->weight == WEIGH_LABEL && snapshot->columns[0].samples &&
		 !snapshot->columns[0].weight)
		notice_warning(notices, "weight-field-is-zero", label_name(query->weight_label));
}
