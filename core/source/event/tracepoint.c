#include "core/source/event/tracepoint.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/syscall.h>

#include "core/base/file.h"
#include "core/base/privilege.h"

#ifdef HAVE_LIBTRACEEVENT
#include <traceevent/event-parse.h>
#endif

/* The mount calls of Linux 5.2, which older headers and most C libraries lack. */
#ifndef SYS_fsopen
#define SYS_fsopen 430
#define SYS_fsconfig 431
#define SYS_fsmount 432
#endif
#define FSOPEN_CLOEXEC 1
#define FSCONFIG_CMD_CREATE 6
#define FSMOUNT_CLOEXEC 1
#define MOUNT_ATTR_RDONLY 1

static int mount_privately(void)
{
	autoclose int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

struct error *tracefs_open(int *tracefs)
{
	static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};

	if (*tracefs >= 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		autoclose int root = open(places[i], O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (root >= 0 && faccessat(root, "events", R_OK | X_OK, AT_EACCESS) == 0) {
			*tracefs = take_descriptor(&root);
			return NULL;
		}
	}
	*tracefs = mount_privately();
	if (*tracefs >= 0)
		return NULL;
	if (errno == ENODEV)
		return error_new("this kernel has no tracepoints (CONFIG_EVENT_TRACING)");
	if (geteuid() != 0)
		return error_privilege(NEEDS_SYS_ADMIN, "tracepoints need root");
	return error_append(
		error_privilege(NEEDS_SYS_ADMIN, "tracefs is not mounted, and may not be"),
		", or have it mounted at /sys/kernel/tracing");
}

/* The path of a tracepoint's file, or the pattern for several. */
static char *path_of(int tracefs, const char *name, const char *file)
{
	size_t group_length = strcspn(name, ":");

	return xasprintf("/proc/self/fd/%d/events/%.*s/%s/%s", tracefs, (int)group_length, name,
			 name + group_length + (name[group_length] == ':'), file);
}

void tracefs_each(int tracefs, const char *pattern, event_name_visitor *visit, void *context)
{
	autofree char *paths = path_of(tracefs, pattern, "id");
	cleanup(globfree) glob_t found = {0};

	if (glob(paths, 0, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = strstr(found.gl_pathv[i], "/events/") + strlen("/events/");

		*strrchr(name, '/') = '\0';
		*strchr(name, '/') = ':';
		/* The ftrace group holds the tracers' records, which are not tracepoints. */
		if (!starts_with(name, "ftrace:"))
			visit(context, name, NULL);
	}
}

struct error *tracepoint_load(int tracefs, const char *name, struct tracepoint **tracepoint)
{
	autofree char *path = path_of(tracefs, name, "format");
	autofree char *format = file_read_text("%s", path);

	if (!format)
		return error_errno(errno, "cannot read the format of %s", name);
	return tracepoint_parse(format, tracepoint);
}

void tracepoint_drop_unwanted_fields(const struct sampling *sampling, struct tracepoint *tracepoint)
{
	size_t kept = 0;

	vec_each(field, &tracepoint->fields) {
		if (sampling_wants_field(sampling, label_name(field->key)))
			tracepoint->fields.items[kept++] = *field;
		else
			free(field->key);
	}
	tracepoint->fields.count = kept;
}

void tracepoint_destroy(struct tracepoint *tracepoint)
{
	if (!tracepoint)
		return;
	vec_each(field, &tracepoint->fields)
		free(field->key);
	vec_free(&tracepoint->fields);
	free(tracepoint);
}

#ifdef HAVE_LIBTRACEEVENT

/* False for a field that is neither a number nor text. */
static bool choose_type(const struct tep_format_field *from, struct tracepoint_field *field)
{
	if (from->flags & TEP_FIELD_IS_ARRAY) {
		field->type = LABEL_TEXT;
		if (from->flags & TEP_FIELD_IS_DYNAMIC)
			field->place = strstr(from->type, "__rel_loc") ? FIELD_AT_RELATIVE
								       : FIELD_AT_OFFSET;
		return strstr(from->type, "char") && !strstr(from->type, "unsigned");
	}
	if (from->flags & TEP_FIELD_IS_POINTER) {
		field->type = LABEL_ADDRESS;
	} else if (same_text(from->type, "dev_t")) {
		field->type = LABEL_DEVICE;
	} else if (same_text(from->type, "int")) {
		/* A system call's arguments are all stored as unsigned words. */
		field->type = LABEL_SIGNED;
		field->size = MIN(field->size, sizeof(int));
	} else {
		field->type = from->flags & TEP_FIELD_IS_SIGNED ? LABEL_SIGNED : LABEL_UNSIGNED;
	}
	return field->size && field->size <= sizeof(uint64_t);
}

static struct tracepoint *copy_layout(struct tep_event *event)
{
	struct tracepoint *tracepoint = xnew(struct tracepoint);
	const struct tep_format_field *flags = tep_find_common_field(event, "common_flags");

	tracepoint->id = event->id;
	tracepoint->flags_offset = flags ? flags->offset : -1;
	for (const struct tep_format_field *from = event->format.fields; from; from = from->next) {
		struct tracepoint_field field = {.offset = from->offset, .size = from->size};

		/* Fields with two underscores are internal, and some copy user data. */
		if (starts_with(from->name, "__") || !choose_type(from, &field))
			continue;
		field.key = xasprintf(LABEL_KEY_FIELD "%s", from->name);
		vec_push(&tracepoint->fields, field);
	}
	return tracepoint;
}

struct error *tracepoint_parse(const char *format, struct tracepoint **tracepoint)
{
	/* libtraceevent fails on many print formats, and we do not use them. */
	const char *print = strstr(format, "print fmt:");
	autofree char *layout =
		xasprintf("%.*sprint fmt: \"\"\n", (int)(print ? print - format : 0), format);
	struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;

#ifdef HAVE_TEP_SET_LOGLEVEL
	tep_set_loglevel(TEP_LOG_NONE);
#endif
	*tracepoint = NULL;
	if (parser && tep_parse_format(parser, &event, layout, strlen(layout), "") == 0)
		*tracepoint = copy_layout(event);
	tep_free(parser);
	return *tracepoint ? NULL : error_new("libtraceevent cannot parse its format");
}

#else

struct error *tracepoint_parse(const char *format __attribute__((unused)),
			       struct tracepoint **tracepoint)
{
	*tracepoint = NULL;
	return error_new("tracepoints need libtraceevent: "
			 "install libtraceevent-dev and build again");
}

#endif
