/* Writes a query's result in any format, for reports and for the screen's save key. */
#pragma once

#include "core/base/text.h"
#include "core/profile/annotate/annotation.h"
#include "core/profile/query/snapshot.h"
#include "core/profile/store/profile.h"

enum format {
	FORMAT_TEXT,
	FORMAT_FOLDED,
	FORMAT_STACKS,
	FORMAT_JSON,
	FORMAT_SVG,
	FORMAT_DOT,
	FORMAT_SPEEDSCOPE,
	FORMAT_PPROF,	  /* merged over time, for a profile store */
	FORMAT_RECORDING, /* pprof with time and every label, as `record` writes it */
	FORMAT_COUNT,
};

struct format_info {
	const char *name;      /* as --format takes it */
	const char *extension; /* ".svg" */
	const char *summary;
	bool is_binary;
	bool one_event; /* it shows only the query's own event */
	bool compares;	/* it shows the baseline, if the query has `compare` */
};

const struct format_info *format_info(enum format format);
must_check struct error *format_parse(const char *name, enum format *format);

/* Goes by the longest extension that ends the path, in any case. If none does, `format` stays. */
bool format_for_path(const char *path, enum format *format);

/* Whether the path's extension would make a reader expect another kind of content. */
bool format_is_misnamed(enum format format, const char *path);

/* What FRAMES_DEFAULT means in this format. */
enum frames_mode format_frames(enum format format);

/* An export that no longer needs the profile, so that any thread can write it. Zero is empty. */
struct export_data {
	enum format format;

	/* It has one of these. */
	struct snapshot *snapshot;
	void *collected; /* in a form that only its format knows */
	struct buffer bytes;

	/* If the caller adds this to FORMAT_TEXT, it is written in place of the tables. */
	struct annotation *annotation; /* owned; of the snapshot's query */
	bool assembly;
};

/* Adapts the query to the format and runs it, with the best names so far. It does no I/O. */
struct export_data export_prepare(struct profile *profile, const struct query *query,
				  enum format format);
void export_free(struct export_data *data);

must_check struct error *export_write(const struct export_data *data, FILE *out);

/* The file is private to its owner, and replaces an earlier one only once it is complete. */
must_check struct error *export_write_file(const struct export_data *data, const char *path,
					   struct notices *notices);
