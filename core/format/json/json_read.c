#include "core/format/json/json_read.h"

#include "core/format/io/text_lines.h"

#ifdef HAVE_JANSSON
#include "core/format/json/cpuprofile_read.h"
#include "core/format/json/speedscope_read.h"
#endif

/* The first key must end within this many bytes. */
#define HEAD_MAX (16 * KIB)

/* The tree may take this many of the builder's shares: half of the memory cap. */
#define TREE_SHARES 8

/* The first characters of a stream, which stay unread. */
struct json_head {
	struct byte_stream *stream;
	struct encoding encoding;
	size_t position;
};

/* Returns 0 at the end, and 0x80 for what is not ASCII. It waits for only this character. */
static int next_character(struct json_head *head)
{
	size_t width = head->encoding.width, end = head->position + width;
	struct reader bytes = byte_stream_peek(head->stream, end);
	size_t low = ends_with(head->encoding.name, "BE") ? end - 1 : head->position;
	int character = bytes.size >= end && end <= HEAD_MAX ? bytes.data[low] : 0;

	for (; character && head->position < end; head->position++)
		if (character > 0x80 || (head->position != low && bytes.data[head->position]))
			character = 0x80;
	return character;
}

static int next_token(struct json_head *head)
{
	int character;

	do
		character = next_character(head);
	while (character && strchr(" \t\r\n", character));
	return character;
}

/* Whether the line ends in a weight, after further frames or a closing bracket. */
static bool ends_as_folded_text(struct json_head *head)
{
	autobuffer struct buffer line = {0};
	int character;

	while ((character = next_character(head)) && character != '\n' && character != '\r')
		buffer_add_byte(&line, (uint8_t)character);

	const char *text = buffer_text(&line), *weight = strrchr(text, ' ');

	return head->position < HEAD_MAX && weight && consists_of(weight + 1, DIGITS) &&
	       weight > text && (strchr(text, ';') || strchr("}]", weight[-1]));
}

/*
 * Looks for an object's first key and its colon, perhaps in a list. Folded text begins so only if
 * its root is captured JSON.
 */
static bool read_first_key(struct byte_stream *stream, struct buffer *key)
{
	struct json_head head = {stream, encoding_detect(byte_stream_peek(stream, 1))};
	int character = next_token(&head);

	/* A byte-order mark is up to three bytes. */
	for (int i = 0; i < 3 && character == 0x80; i++)
		character = next_token(&head);
	if (character == '[')
		character = next_token(&head);
	if (character != '{' || next_token(&head) != '"')
		return false;
	while ((character = next_character(&head)) >= ' ' && character != '"')
		buffer_add_byte(key, (uint8_t)character);
	return character == '"' && next_token(&head) == ':' && !ends_as_folded_text(&head);
}

bool json_recognise(struct byte_stream *stream)
{
	autobuffer struct buffer key = {0};

	return read_first_key(stream, &key);
}

#ifdef HAVE_JANSSON
#define CHROME_TRACE                                                                               \
	"a Chrome trace, not a profile; open it in speedscope, export it from there, and open "    \
	"that"

/* Other JSON that is sent as a profile. A file of a kind has both keys, if there are two. */
static const struct {
	const char *key, *other_key, *explanation;
} other_kinds[] = {
	{"traceEvents", NULL, CHROME_TRACE},
	{"ph", "pid", CHROME_TRACE},
	{"snapshot", NULL,
	 "a V8 heap snapshot, which has objects and no call stacks; open it in Chrome's DevTools"},
	{"meta", "threads",
	 "a Firefox profile; open it in speedscope, export it from there, and open that"},
	{"version", "lost",
	 "a JSON report of stacktop, which cannot be read back; open the profile that it was made "
	 "from, or save one with -o FILE.pb.gz"},
	{"head", NULL,
	 "a V8 heap profile, or a .cpuprofile from before 2016; open it in speedscope, export it "
	 "from there, and open that"},
};

static bool has_key(const json_t *object, const char *key)
{
	return !key || json_object_get(object, key);
}

static const char *explain_other(const json_t *root)
{
	const json_t *object = json_is_array(root) ? json_array_get(root, 0) : root;

	for (size_t i = 0; i < ARRAY_SIZE(other_kinds); i++)
		if (has_key(object, other_kinds[i].key) &&
		    has_key(object, other_kinds[i].other_key))
			return other_kinds[i].explanation;
	return NULL;
}

/* Traces and snapshots are often too large to parse, or unfinished, but their first key tells. */
static struct error *check_first_key(struct byte_stream *stream)
{
	autobuffer struct buffer key = {0};

	read_first_key(stream, &key);
	for (size_t i = 0; i < ARRAY_SIZE(other_kinds); i++)
		if (!other_kinds[i].other_key && same_text(key.data, other_kinds[i].key))
			return error_new("%s is %s", byte_stream_name(stream),
					 other_kinds[i].explanation);
	return NULL;
}

static struct error *read_tree(const json_t *root, const char *name, struct span_log *log,
			       struct notices *notices)
{
	/* The inspector's Profiler.stop returns it in this member. */
	const json_t *wrapped = json_object_get(root, "profile");
	const char *other = explain_other(root);

	if (has_key(root, "profiles") && (has_key(root, "shared") || has_key(root, "$schema")))
		return json_place(speedscope_read(root, name, log, notices), "%s: at ", name);
	if (!other && (has_key(root, "nodes") || has_key(wrapped, "nodes")))
		return json_place(cpuprofile_read(wrapped ?: root, name, log, notices), "%s: at %s",
				  name, wrapped ? ".profile" : "");
	return error_new("%s is %s", name,
			 other ?: "JSON, but neither a speedscope profile nor a .cpuprofile");
}

struct error *json_read(struct byte_stream *stream, struct profile_builder *builder,
			struct notices *notices)
{
	cleanup(span_log_free) struct span_log log = {0};
	cleanup(json_decrefp) json_t *root = NULL;

	TRY(check_first_key(stream));
	TRY(json_tree_load(stream, TREE_SHARES * builder_memory_share(builder), &root));
	if (!root)
		return NULL;
	TRY(read_tree(root, byte_stream_name(stream), &log, notices));
	span_log_build(&log, byte_stream_name(stream), builder, notices);
	return NULL;
}
#else
struct error *json_read(struct byte_stream *stream, struct profile_builder *builder,
			struct notices *notices)
{
	(void)builder;
	(void)notices;
	return error_new("%s is JSON, which this build cannot read; install libjansson-dev and "
			 "build stacktop again",
			 byte_stream_name(stream));
}
#endif
