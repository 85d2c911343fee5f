#include "core/source/perf_event/decode.h"

#include <sys/mman.h>

#define WORD sizeof(uint64_t)

/* The fields at the end of every record but a sample, if the event has `sample_id_all`. */
#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* A sample's fields from TRANSACTION to CGROUP, which we do not read. */
#define BEFORE_PAGE_SIZE (PERF_SAMPLE_DATA_PAGE_SIZE - PERF_SAMPLE_TRANSACTION)

static uint64_t word_if(struct reader *reader, uint64_t present)
{
	return present ? reader_u64(reader) : 0;
}

static size_t words_for(uint64_t fields)
{
	return WORD * (size_t)__builtin_popcountll(fields);
}

static struct reader read_array(struct reader *reader, uint64_t count, size_t item_size)
{
	const void *items = reader_array(reader, count, item_size);

	return reader_over(items, items ? count * item_size : 0);
}

static struct reader open_record(const void *bytes, size_t size, struct perf_event_header *header)
{
	struct reader reader = reader_over(bytes, size);

	reader_copy(&reader, sizeof(*header), header);
	if (header->size < sizeof(*header))
		reader_fail(&reader);
	return reader_part(&reader, header->size - sizeof(*header));
}

static void read_task(struct reader *reader, struct record *head)
{
	head->pid = reader_u32(reader);
	head->tid = reader_u32(reader);
}

/* From the id to the CPU, which samples and trailers lay out alike. */
static uint64_t read_id_and_cpu(uint64_t type, struct reader *reader, struct record *head)
{
	uint64_t id = word_if(reader, type & PERF_SAMPLE_ID);

	word_if(reader, type & PERF_SAMPLE_STREAM_ID);
	head->cpu = type & PERF_SAMPLE_CPU ? (int32_t)reader_u64(reader) : -1;
	return id;
}

/* Removes the trailer from the end of `body`, and returns the id in it. */
static uint64_t read_trailer(const struct perf_event_attr *attr, struct reader *body,
			     struct record *head)
{
	uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	struct reader trailer = *body;

	*head = (struct record){.cpu = -1};
	if (words_for(type) > reader_left(body)) {
		reader_fail(body);
		return 0;
	}
	body->size -= words_for(type);
	reader_seek(&trailer, body->size);
	if (type & PERF_SAMPLE_TID)
		read_task(&trailer, head);
	head->time = word_if(&trailer, type & PERF_SAMPLE_TIME);

	uint64_t id = read_id_and_cpu(type, &trailer, head);

	return type & PERF_SAMPLE_IDENTIFIER ? reader_u64(&trailer) : id;
}

uint64_t decode_id(const struct perf_event_attr *attr, const void *bytes, size_t size)
{
	struct perf_event_header header;
	struct reader body = open_record(bytes, size, &header);
	uint64_t type = attr->sample_type;
	struct record head;

	if (header.type != PERF_RECORD_SAMPLE)
		return read_trailer(attr, &body, &head);
	if (type & PERF_SAMPLE_IDENTIFIER)
		return reader_u64(&body);
	reader_skip(&body, words_for(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					     PERF_SAMPLE_ADDR)));
	return word_if(&body, type & PERF_SAMPLE_ID);
}

struct record decode_sample_head(const struct perf_event_attr *attr, const void *bytes, size_t size)
{
	struct reader body = reader_over(bytes, size);
	uint64_t type = attr->sample_type;
	struct record head = {.type = RECORD_SAMPLE, .cpu = -1};

	reader_skip(&body, sizeof(struct perf_event_header) +
				   words_for(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)));
	if (type & PERF_SAMPLE_TID)
		read_task(&body, &head);
	head.time = word_if(&body, type & PERF_SAMPLE_TIME);
	return head;
}

uint64_t decode_time(const struct perf_event_attr *attr, const void *bytes, size_t size)
{
	struct perf_event_header header;
	struct reader body = open_record(bytes, size, &header);
	struct record head;

	if (header.type == PERF_RECORD_SAMPLE)
		return decode_sample_head(attr, bytes, body.size + sizeof(header)).time;
	read_trailer(attr, &body, &head);
	return head.time;
}

/* A single counter has the times between its value and its id; a group has them once, first. */
static size_t counter_size(uint64_t format)
{
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	return WORD + words_for(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST |
					  (format & PERF_FORMAT_GROUP ? 0 : times)));
}

static void read_counters(uint64_t format, struct reader *reader, struct kernel_sample *sample)
{
	struct reader times = *reader;
	uint64_t count = 1;

	if (format & PERF_FORMAT_GROUP) {
		count = reader_u64(reader);
		word_if(reader, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
		word_if(reader, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	}
	sample->counters = read_array(reader, count, counter_size(format));
	reader_skip(&times, WORD);
	sample->time_enabled = word_if(&times, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	sample->time_running = word_if(&times, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

bool decode_counter(const struct perf_event_attr *attr, struct reader *counters, uint64_t *value,
		    uint64_t *id)
{
	uint64_t format = attr->read_format;
	struct reader counter = reader_part(counters, counter_size(format));

	*value = reader_u64(&counter);
	reader_seek(&counter,
		    counter.size - words_for(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
	*id = word_if(&counter, format & PERF_FORMAT_ID);
	return !counter.failed;
}

/* Markers divide a chain into contexts. A guest's or hypervisor's addresses cannot be named. */
static void read_chain(struct reader *reader, struct kernel_sample *sample)
{
	struct reader chain = read_array(reader, reader_u64(reader), WORD);
	struct reader *context = sample->in_kernel ? &sample->kernel_chain : &sample->user_chain;

	*context = reader_over(chain.data, 0);
	while (reader_left(&chain)) {
		uint64_t entry = reader_u64(&chain);

		if (entry < (uint64_t)PERF_CONTEXT_MAX) {
			if (context)
				context->size += WORD;
			continue;
		}
		context = entry == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel_chain
			  : entry == (uint64_t)PERF_CONTEXT_USER ? &sample->user_chain
								 : NULL;
		if (context)
			*context = reader_over(chain.data + chain.position, 0);
	}
}

static void read_branches(uint64_t branch_type, struct reader *reader, struct kernel_sample *sample)
{
	uint64_t count = reader_u64(reader);

	word_if(reader, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);

	struct reader branches = read_array(reader, count, sizeof(struct perf_branch_entry));

	if (branch_type & PERF_SAMPLE_BRANCH_COUNTERS)
		reader_array(reader, count, WORD);
	if (branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		sample->calls = branches;
}

static void read_regs(uint64_t mask, struct reader *reader, struct user_regs *regs)
{
	uint64_t abi = reader_u64(reader);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;

	const void *values = reader_bytes(reader, words_for(mask));

	if (values)
		arch_regs_from_perf(mask, values, abi == PERF_SAMPLE_REGS_ABI_32, regs);
}

/* The record has room for the whole copy, and ends with how much of it was filled. */
static struct reader read_stack(struct reader *reader)
{
	struct reader stack = reader_part(reader, reader_u64(reader));
	uint64_t filled = word_if(reader, stack.size);

	if (filled > stack.size)
		reader_fail(reader);
	else
		stack.size = filled;
	return stack;
}

static void read_fixed_fields(const struct perf_event_attr *attr, struct reader *body,
			      struct kernel_sample *sample)
{
	uint64_t type = attr->sample_type;
	uint64_t identifier = word_if(body, type & PERF_SAMPLE_IDENTIFIER);

	sample->ip = word_if(body, type & PERF_SAMPLE_IP);
	if (type & PERF_SAMPLE_TID)
		read_task(body, &sample->head);
	sample->head.time = word_if(body, type & PERF_SAMPLE_TIME);
	sample->address = word_if(body, type & PERF_SAMPLE_ADDR);
	sample->id = read_id_and_cpu(type, body, &sample->head);
	if (type & PERF_SAMPLE_IDENTIFIER)
		sample->id = identifier;
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = reader_u64(body);
	else
		sample->period = attr->freq || !attr->sample_period ? 1 : attr->sample_period;
}

bool decode_sample(const struct perf_event_attr *attr, const void *bytes, size_t size,
		   struct kernel_sample *sample)
{
	struct perf_event_header header;
	struct reader body = open_record(bytes, size, &header);
	unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint64_t type = attr->sample_type;

	*sample = (struct kernel_sample){
		.head.type = RECORD_SAMPLE,
		.in_kernel = mode == PERF_RECORD_MISC_KERNEL,
		.in_user = mode == PERF_RECORD_MISC_USER,
		.asks_for_stack = type & PERF_SAMPLE_STACK_USER,
	};
	read_fixed_fields(attr, &body, sample);
	if (type & PERF_SAMPLE_READ)
		read_counters(attr->read_format, &body, sample);
	if (type & PERF_SAMPLE_CALLCHAIN)
		read_chain(&body, sample);

	/* The interrupt for a precise event in user code can come inside a system call. */
	if (sample->in_user && sample->ip)
		sample->kernel_chain.size = 0;
	if (type & PERF_SAMPLE_RAW)
		sample->raw = reader_part(&body, reader_u32(&body));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		read_branches(attr->branch_sample_type, &body, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		read_regs(attr->sample_regs_user, &body, &sample->regs);
	if (sample->asks_for_stack)
		sample->stack = read_stack(&body);
	sample->latency = word_if(&body, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	if (type & PERF_SAMPLE_WEIGHT_STRUCT)
		sample->latency = (uint32_t)sample->latency;
	sample->source = word_if(&body, type & PERF_SAMPLE_DATA_SRC);
	if (!(type & BEFORE_PAGE_SIZE))
		sample->page_size = word_if(&body, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	return header.type == PERF_RECORD_SAMPLE && !body.failed;
}

bool decode_wrapped_wait(struct kernel_sample *sample)
{
	struct reader wait = sample->raw;

	*sample = (struct kernel_sample){.head = sample->head, .id = sample->id};
	read_task(&wait, &sample->head);
	sample->period = reader_u64(&wait);
	read_chain(&wait, sample);
	return !wait.failed;
}

static size_t kernel_count(const struct kernel_sample *sample)
{
	return MAX(sample->kernel_chain.size / WORD, (size_t)(sample->in_kernel && sample->ip));
}

/* Where user code was running, or entered the kernel; 0 if that is not known. */
static uint64_t user_leaf(const struct kernel_sample *sample)
{
	struct reader chain = sample->user_chain;

	if (chain.size)
		return reader_u64(&chain);
	if (!sample->in_kernel)
		return sample->ip;
	return sample->regs.valid >> ARCH_PC & 1 ? sample->regs.value[ARCH_PC] : 0;
}

static size_t user_count(const struct kernel_sample *sample)
{
	bool has_callers = sample->user_chain.size > WORD || sample->calls.size;

	/* An empty copy, as under a huge untouched frame, may still be joined to cached callers. */
	if (sample->asks_for_stack && sample->regs.valid && (sample->stack.size || !has_callers))
		return 0;
	if (sample->user_chain.size && !sample->calls.size)
		return sample->user_chain.size / WORD;
	return user_leaf(sample) ? 1 + sample->calls.size / sizeof(struct perf_branch_entry) : 0;
}

static size_t stack_size(const struct kernel_sample *sample)
{
	return sample->regs.valid ? sample->stack.size : 0;
}

static uint32_t reading_size(const struct kernel_sample *sample)
{
	return sample->reading ? sample->reading->head.size : 0;
}

size_t sample_record_size(const struct kernel_sample *sample, struct label_list labels)
{
	return sizeof(struct record_sample) + (kernel_count(sample) + user_count(sample)) * WORD +
	       ALIGN_UP(labels.size, WORD) + reading_size(sample) + stack_size(sample);
}

static void store_user_chain(const struct kernel_sample *sample, size_t count, uint64_t *chain)
{
	struct reader calls = sample->calls;

	if (sample->user_chain.size && !calls.size) {
		memcpy(chain, sample->user_chain.data, count * WORD);
		return;
	}
	chain[0] = user_leaf(sample);
	for (size_t i = 1; i < count; i++) {
		struct perf_branch_entry call;

		/* A chain holds return addresses, from which its reader subtracts 1. */
		reader_copy(&calls, sizeof(call), &call);
		chain[i] = call.from + 1;
	}
}

/* PEBS and IBS record the instruction at the event, and the stack at the later interrupt. */
static uint64_t precise_ip(const struct kernel_sample *sample, const struct record_sample *record)
{
	uint64_t first = record->regs.value[ARCH_PC];

	if (!sample->ip || !(sample->in_kernel || sample->in_user))
		return 0;
	if (record->kernel_count || record->user_count)
		first = record->payload[0];
	return first == sample->ip ? 0 : sample->ip;
}

void sample_record_store(const struct kernel_sample *sample, struct label_list labels,
			 struct record_sample *record)
{
	*record = (struct record_sample){
		.head = sample->head,
		.samples = 1,
		.weight = sample->period,
		.in_kernel = sample->in_kernel,
		.regs = sample->regs,
		.kernel_count = (uint16_t)kernel_count(sample),
		.user_count = (uint16_t)user_count(sample),
		.labels_size = (uint32_t)labels.size,
		.reading_size = reading_size(sample),
		.stack_size = (uint32_t)stack_size(sample),
	};

	uint64_t *user_chain = record->payload + record->kernel_count;

	if (sample->kernel_chain.size)
		memcpy(record->payload, sample->kernel_chain.data, sample->kernel_chain.size);
	else if (record->kernel_count)
		record->payload[0] = sample->ip;
	if (record->user_count)
		store_user_chain(sample, record->user_count, user_chain);
	record->precise_ip = precise_ip(sample, record);
	if (labels.size)
		memcpy(user_chain + record->user_count, labels.data, labels.size);
	if (sample->reading)
		memcpy((uint8_t *)sample_stack(record) - record->reading_size, sample->reading,
		       record->reading_size);
	if (record->stack_size)
		memcpy((uint8_t *)sample_stack(record), sample->stack.data, record->stack_size);
}

/* MMAP2 has 24 bytes for either a build id, or a device and an inode. */
static void read_file_identity(struct reader identity, bool is_build_id,
			       struct mapping_info *mapping)
{
	if (is_build_id) {
		uint8_t size = reader_u8(&identity);

		reader_skip(&identity, 3);
		mapping->build_id.size = (uint8_t)MIN(size, reader_left(&identity));
		reader_copy(&identity, mapping->build_id.size, mapping->build_id.bytes);
	} else {
		mapping->device_major = reader_u32(&identity);
		mapping->device_minor = reader_u32(&identity);
		mapping->inode = reader_u64(&identity);
	}
}

static size_t read_mmap(const struct perf_event_header *header, struct reader *body,
			union side_record *record)
{
	struct mapping_info mapping = {0};
	bool executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);

	record->head.type = RECORD_MMAP;
	read_task(body, &record->head);
	mapping.pid = record->head.pid;
	mapping.tid = record->head.tid;
	mapping.start = reader_u64(body);
	if (__builtin_add_overflow(mapping.start, reader_u64(body), &mapping.end))
		mapping.end = UINT64_MAX;
	mapping.file_offset = reader_u64(body);
	if (header->type == PERF_RECORD_MMAP2) {
		read_file_identity(reader_part(body, 24),
				   header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID, &mapping);

		/* perf leaves the protection 0 in the kernel mappings that it synthesizes. */
		uint32_t protection = reader_u32(body);

		executable &= !protection || protection & PROT_EXEC;
		mapping.is_shared = reader_u32(body) & MAP_SHARED;
	}

	const char *path = reader_string(body);
	size_t size = strlen(path) + 1;

	if (!executable || size > PATH_MAX || mapping.start == mapping.end)
		return 0;
	record->mmap.mapping = mapping;
	memcpy(record->room + offsetof(struct record_mmap, path), path, size);
	return sizeof(record->mmap) + size;
}

static size_t read_comm(uint16_t misc, struct reader *body, struct record_comm *record)
{
	record->head.type = RECORD_COMM;
	record->exec = misc & PERF_RECORD_MISC_COMM_EXEC;
	record->is_outsider = false;
	read_task(body, &record->head);

	const char *comm = reader_string(body);

	memset(record->comm, 0, COMM_SIZE);
	memcpy(record->comm, comm, strnlen(comm, COMM_SIZE - 1));
	return sizeof(*record);
}

static size_t read_fork_or_exit(uint32_t type, struct reader *body, struct record_fork *record)
{
	record->head.type = type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
	record->head.pid = reader_u32(body);
	record->parent_pid = reader_u32(body);
	record->head.tid = reader_u32(body);
	record->parent_tid = reader_u32(body);

	uint64_t time = reader_u64(body);

	if (!record->head.time)
		record->head.time = time;
	return type == PERF_RECORD_FORK ? sizeof(*record) : sizeof(record->head);
}

static size_t store_switch(uint16_t misc, struct record_switch *record)
{
	record->head.type = RECORD_SWITCH;
	record->out = misc & PERF_RECORD_MISC_SWITCH_OUT;
	record->preempted = record->out && misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	record->lost = false;
	return sizeof(*record);
}

static size_t store_loss(enum loss_kind kind, uint64_t count, struct record_loss *record)
{
	record->head.type = RECORD_LOSS;
	record->kind = kind;
	record->count = count;
	return sizeof(*record);
}

static size_t read_side_record(const struct perf_event_header *header, struct reader *body,
			       union side_record *record)
{
	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return read_mmap(header, body, record);
	case PERF_RECORD_COMM:
		return read_comm(header->misc, body, &record->comm);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return read_fork_or_exit(header->type, body, &record->fork);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return store_switch(header->misc, &record->context_switch);
	case PERF_RECORD_LOST:
		reader_skip(body, WORD);
		return store_loss(LOSS_KERNEL, reader_u64(body), &record->loss);
	case PERF_RECORD_LOST_SAMPLES:
		return store_loss(LOSS_KERNEL, reader_u64(body), &record->loss);
	case PERF_RECORD_THROTTLE:
		return store_loss(LOSS_THROTTLED, 1, &record->loss);
	default:
		return 0;
	}
}

size_t decode_side_record(const struct perf_event_attr *attr, const void *bytes, size_t size,
			  union side_record *record)
{
	struct perf_event_header header;
	struct reader body = open_record(bytes, size, &header);

	read_trailer(attr, &body, &record->head);

	size_t result = read_side_record(&header, &body, record);

	return body.failed ? 0 : result;
}
