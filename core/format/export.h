/* Writes what a query finds, in any format. Reports and the screen's save key both come here. */
#pragma once

#include "core/profile/query/snapshot.h"
#include "core/profile/store/profile.h"

enum format {
	FORMAT_TEXT,
	FORMAT_FOLDED,
	FORMAT_STACKS,
	FORMAT_JSON,
	FORMAT_SVG,
	FORMAT_DOT,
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
	bool compares;	/* it shows the baseline, if the query asks for that */
};

const struct format_info *format_info(enum format format);
must_check struct error *format_parse(const char *name, enum format *format);

/* Each adapts the query to its format's needs, and waits for final names. */
must_check struct error *export_to_stream(struct profile *profile, const struct query *query,
					  enum format format, FILE *out);

/* The file is private to its owner, and replaces an earlier one only once it is complete. */
must_check struct error *export_to_path(struct profile *profile, const struct query *query,
					enum format format, const char *path);
