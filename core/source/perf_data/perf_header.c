#include "core/source/perf_data/perf_header.h"

#include "core/base/text.h"
#include "unwind/arch/regs.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define BUILD_ID_ROOM 20
#define TEXT_LENGTH_MAX 255
#define MISC_BUILD_ID_SIZE (1 << 15)

void perf_header_free(struct perf_header *header)
{
	vec_free(&header->attrs);
	perf_tracing_free(&header->tracing);
	map_free(&header->attr_of_id);
	string_pool_free(&header->texts);
	map_free(&header->build_id_of_path);
	vec_free(&header->build_ids);
}

struct error *perf_header_add_attr(struct perf_header *header, struct reader attr,
				   struct reader ids)
{
	struct perf_attr added = {0};

	header->id_count += reader_left(&ids) / sizeof(uint64_t);
	if (attr.failed || ids.failed || attr.size < PERF_ATTR_SIZE_VER0)
		return error_new("a damaged event attribute");
	if (header->attrs.count == PERF_ATTRS_MAX || header->id_count > PERF_IDS_MAX)
		return error_new("more than the limit of %s events or %s event ids",
				 figure_count(PERF_ATTRS_MAX).text,
				 figure_count(PERF_IDS_MAX).text);

	/* Attributes only ever grow at the end, and zero is each new field's old behaviour. */
	reader_copy(&attr, MIN(attr.size, sizeof(added.attr)), &added.attr);
	vec_push(&header->attrs, added);
	while (reader_left(&ids) >= sizeof(uint64_t))
		map_put(&header->attr_of_id, reader_u64(&ids), header->attrs.count);
	return NULL;
}

struct perf_attr *perf_header_find(const struct perf_header *header, uint64_t id)
{
	uint64_t found = map_get(&header->attr_of_id, id);

	return found ? &header->attrs.items[found - 1] : NULL;
}

/* The text in a field that is padded with NULs; NULL if there is none. */
static const char *keep_text(struct perf_header *header, struct reader field)
{
	if (!reader_left(&field) || !field.data[field.position])
		return NULL;

	autofree char *text = xstrndup((const char *)field.data + field.position,
				       MIN(reader_left(&field), TEXT_LENGTH_MAX));

	return string_pool_intern(&header->texts, text_sanitize(text));
}

void perf_header_set_name(struct perf_header *header, struct perf_attr *attr, struct reader name)
{
	if (attr)
		attr->name = keep_text(header, name) ?: attr->name;
}

static struct reader read_text_field(struct reader *section)
{
	return reader_part(section, reader_u32(section));
}

static void read_event_names(struct perf_header *header, struct reader *section)
{
	uint32_t count = reader_u32(section), attr_size = reader_u32(section);

	for (uint32_t i = 0; i < count && i < header->attrs.count; i++) {
		reader_skip(section, attr_size);

		uint64_t id_count = reader_u32(section);
		struct reader name = read_text_field(section);
		struct reader ids = reader_part(section, id_count * sizeof(uint64_t));

		perf_header_set_name(header,
				     perf_header_find(header, reader_u64(&ids))
					     ?: &header->attrs.items[i],
				     name);
	}
}

/* Before the size was recorded, a shorter id was padded with zeros. */
static uint8_t unpadded_size(const uint8_t *bytes)
{
	static const uint8_t zeros[BUILD_ID_ROOM], sizes[] = {0, 8, 16};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (memcmp(bytes + sizes[i], zeros, BUILD_ID_ROOM - sizes[i]) == 0)
			return sizes[i];
	return BUILD_ID_ROOM;
}

/* perf appends a symbol's name to the path of the kernel's mapping. */
static uint64_t path_key(const char *path)
{
	return hash_text(0, starts_with(path, KERNEL_PATH) ? KERNEL_PATH : path);
}

static void keep_build_id(struct perf_header *header, const char *path, const struct build_id *id)
{
	uint64_t known = map_get(&header->build_id_of_path, path_key(path));

	if (!known) {
		vec_push(&header->build_ids, *id);
		map_put(&header->build_id_of_path, path_key(path), header->build_ids.count);
	} else if (memcmp(&header->build_ids.items[known - 1], id, sizeof(*id)) != 0) {
		/* A mapping could be either build, and a wrong name is worse than none. */
		memset(header->build_ids.items[known - 1].bytes, 0xff, BUILD_ID_MAX);
	}
}

static void read_build_ids(struct perf_header *header, struct reader *section)
{
	while (reader_left(section)) {
		struct perf_event_header head;
		struct build_id id = {0};

		reader_copy(section, sizeof(head), &head);

		struct reader body = reader_part(section, (uint64_t)head.size - sizeof(head));

		reader_u32(&body); /* the machine's pid */
		reader_copy(&body, BUILD_ID_ROOM, id.bytes);

		uint8_t size = (uint8_t)reader_u32(&body);
		const char *path = reader_string(&body);

		id.size = head.misc & MISC_BUILD_ID_SIZE ? MIN(size, BUILD_ID_ROOM)
							 : unpadded_size(id.bytes);
		if (body.failed)
			reader_fail(section);
		else if (id.size && !perf_misc_is_foreign(head.misc))
			keep_build_id(header, path, &id);
	}
}

const struct build_id *perf_header_build_id(const struct perf_header *header, const char *path)
{
	uint64_t known = map_get(&header->build_id_of_path, path_key(path));

	return known ? &header->build_ids.items[known - 1] : NULL;
}

static const char *const feature_names[] = {
	[FEATURE_TRACING_DATA] = "tracepoint formats",
	[FEATURE_BUILD_IDS] = "build ids",
	[FEATURE_ARCH] = "the architecture",
	[FEATURE_EVENT_NAMES] = "event names",
};

bool perf_header_wants_feature(uint64_t feature)
{
	return feature < ARRAY_SIZE(feature_names) && feature_names[feature];
}

struct error *perf_header_add_feature(struct perf_header *header, uint64_t feature,
				      struct reader section)
{
	if (!perf_header_wants_feature(feature) || !reader_left(&section))
		return NULL;
	if (feature == FEATURE_TRACING_DATA)
		perf_tracing_read(&header->tracing, &section);
	else if (feature == FEATURE_BUILD_IDS)
		read_build_ids(header, &section);
	else if (feature == FEATURE_ARCH)
		header->arch = keep_text(header, read_text_field(&section));
	else
		read_event_names(header, &section);
	return section.failed ? error_new("the section for %s is damaged", feature_names[feature])
			      : NULL;
}

bool perf_header_is_native(const struct perf_header *header)
{
	const char *arch = same_text(header->arch, "arm64") ? "aarch64" : header->arch;

	return !arch || same_text(arch, ARCH_NAME);
}
