#include "core/bpf/heap_program.h"

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "core/base/privilege.h"
#include "core/bpf/embedded.h"

/* BPF_PERF_EVENT and BPF_TRACE_UPROBE_MULTI, which older headers lack. */
#define ATTACH_TO_EVENT 41
#define ATTACH_TO_UPROBES 48

#define SWEEP_BATCH 4096

EMBED_BPF(heap);

/* bpf_attr for BPF_LINK_CREATE with those. */
struct link_request {
	uint32_t program, target, attach_type, flags;
	uint64_t cookie_or_path;
	uint64_t offsets, counter_offsets, cookies;
	uint32_t count, probe_flags, pid, padding;
};

struct heap_program {
	struct bpf_object *object;
	uint32_t uprobe_type;
	bool has_uprobe_links; /* otherwise each probe is an event, which takes 50 ms to close */
	struct heap_settings *settings;
	struct ring_buffer *ring;
	heap_free_list *frees; /* while the ring is read */
	struct map sites;      /* by hash: the position plus one */
};

static int map_descriptor(const struct heap_program *program, const char *name)
{
	return bpf_object__find_map_fd_by_name(program->object, name);
}

static struct bpf_program *only_program(const struct heap_program *program)
{
	return bpf_object__find_program_by_name(program->object, "stacktop_heap");
}

static int create_link(const struct heap_program *program, struct link_request request)
{
	request.program = (uint32_t)bpf_program__fd(only_program(program));
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

static int link_to_uprobes(const struct heap_program *program, const char *path, uint32_t pid,
			   const uint64_t *offsets, const uint64_t *cookies, size_t count)
{
	return create_link(program, (struct link_request){.attach_type = ATTACH_TO_UPROBES,
							  .cookie_or_path = (uintptr_t)path,
							  .offsets = (uintptr_t)offsets,
							  .cookies = (uintptr_t)cookies,
							  .count = (uint32_t)count,
							  .pid = pid});
}

/*
 * Only a kernel with such links gets as far as refusing a folder. The first ones took a pid to mean
 * one thread; the fix for that also rejects a negative pid before it looks at the path.
 */
static bool uprobe_links_work(const struct heap_program *program)
{
	uint64_t zero = 0;

	return link_to_uprobes(program, "/", 0, &zero, &zero, 1) < 0 && errno == EBADF &&
	       link_to_uprobes(program, "/", UINT32_MAX, &zero, &zero, 1) < 0 && errno == EINVAL;
}

/* 0, or a negative errno. */
static int load(struct heap_program *program)
{
	struct bpf_object *object =
		bpf_object__open_mem(heap_bpf_start, (size_t)(heap_bpf_end - heap_bpf_start), NULL);
	int result = (int)libbpf_get_error(object);

	if (result)
		return result;
	bpf_object__close(program->object);
	program->object = object;
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "outputs"),
				 HEAP_OUTPUTS * (uint32_t)libbpf_num_possible_cpus());
	bpf_program__set_expected_attach_type(only_program(program),
					      program->has_uprobe_links ? ATTACH_TO_UPROBES : 0);
	return bpf_object__load(object);
}

static int on_free(void *context, void *data, size_t size)
{
	struct heap_program *program = context;

	if (size == sizeof(struct heap_free))
		vec_push(program->frees, *(struct heap_free *)data);
	return 0;
}

static struct error *load_error(int code)
{
	if (code == EPERM)
		return error_privilege(NEEDS_BPF, "BPF is not permitted");
	return error_errno(code, "the kernel refuses the BPF program, which needs Linux 5.15");
}

static struct error *set_up(struct heap_program *program)
{
	libbpf_set_print(NULL);
	program->has_uprobe_links = true;

	int result = load(program);

	if (result || !uprobe_links_work(program)) {
		program->has_uprobe_links = false;
		result = load(program);
	}
	if (result)
		return load_error(-result);

	void *settings = mmap(NULL, sizeof(*program->settings), PROT_READ | PROT_WRITE, MAP_SHARED,
			      map_descriptor(program, "settings"), 0);

	if (settings == MAP_FAILED)
		return load_error(errno);
	program->settings = settings;
	program->settings->cpu_count = (uint64_t)libbpf_num_possible_cpus();
	program->ring = ring_buffer__new(map_descriptor(program, "frees"), on_free, program, NULL);
	return program->ring ? NULL : load_error(errno);
}

struct error *heap_program_create(uint32_t uprobe_type, struct heap_program **program)
{
	*program = xnew(struct heap_program);
	(*program)->uprobe_type = uprobe_type;

	struct error *error = set_up(*program);

	if (error)
		heap_program_destroy(take(*program));
	return error;
}

void heap_program_destroy(struct heap_program *program)
{
	if (!program)
		return;
	ring_buffer__free(program->ring);
	if (program->settings)
		munmap(program->settings, sizeof(*program->settings));
	bpf_object__close(program->object);
	map_free(&program->sites);
	free(program);
}

struct heap_settings *heap_program_settings(struct heap_program *program)
{
	return program->settings;
}

static int set_element(const struct heap_program *program, const char *map, uint32_t key,
		       const void *value)
{
	return bpf_map_update_elem(map_descriptor(program, map), &key, value, BPF_ANY) ? errno : 0;
}

int heap_program_set_output(struct heap_program *program, enum heap_output output, int cpu, int fd)
{
	return set_element(program, "outputs", output * program->settings->cpu_count + cpu, &fd);
}

struct error *heap_program_chain(struct heap_program *program, struct instant_program *instant)
{
	int fd;

	TRY(instant_program_after_probes(instant, program->has_uprobe_links ? ATTACH_TO_UPROBES : 0,
					 &fd));

	int code = set_element(program, "next_program", 0, &fd);

	return code ? error_errno(code, "the BPF program does not attach") : NULL;
}

struct heap_counts heap_program_counts(const struct heap_program *program)
{
	size_t cpus = program->settings->cpu_count;
	autofree struct heap_counts *each = xcalloc(cpus, sizeof(*each));
	struct heap_counts sum = {0};

	bpf_map_lookup_elem(map_descriptor(program, "counts"), &(uint32_t){0}, each);
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		sum.hits += each[cpu].hits;
		sum.stepped_hits += each[cpu].stepped_hits;
		sum.calls += each[cpu].calls;
		sum.results += each[cpu].results;
		sum.unmatched += each[cpu].unmatched;
	}
	return sum;
}

void heap_program_take_frees(struct heap_program *program, heap_free_list *frees)
{
	program->frees = frees;
	ring_buffer__consume(program->ring);
}

/* Many probes have equal sites. Returns 0 or an errno. */
static int intern_site(struct heap_program *program, const struct heap_site *site,
		       uint32_t *position)
{
	uint64_t hash = hash_bytes(0, site, sizeof(*site));

	if (!map_get(&program->sites, hash)) {
		int code = set_element(program, "sites", (uint32_t)program->sites.count, site);

		if (code)
			return code;
		map_put(&program->sites, hash, program->sites.count + 1);
	}
	*position = (uint32_t)map_get(&program->sites, hash) - 1;
	return 0;
}

/* The program runs for every thread of the process, though the event is one thread's. */
static int link_to_event(const struct heap_program *program, const char *path, uint32_t pid,
			 uint64_t offset, uint64_t cookie)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
				       .type = program->uprobe_type,
				       .config1 = (uintptr_t)path,
				       .config2 = offset};
	autoclose int event =
		(int)syscall(SYS_perf_event_open, &attr, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (event < 0)
		return -1;
	return create_link(program, (struct link_request){.target = (uint32_t)event,
							  .attach_type = ATTACH_TO_EVENT,
							  .cookie_or_path = cookie});
}

int heap_program_attach(struct heap_program *program, const char *path,
			const heap_probe_list *probes, uint32_t pid, descriptor_list *links)
{
	autofree uint64_t *offsets = xcalloc(probes->count, sizeof(*offsets));
	autofree uint64_t *cookies = xcalloc(probes->count, sizeof(*cookies));
	size_t first = links->count;
	int code = 0;

	for (size_t i = 0; i < probes->count && !code; i++) {
		uint32_t site = 0;

		code = intern_site(program, &probes->items[i].site, &site);
		offsets[i] = probes->items[i].offset;
		cookies[i] = heap_cookie(pid, site);
	}
	for (size_t i = 0; i < (program->has_uprobe_links ? 1 : probes->count) && !code; i++) {
		int link = program->has_uprobe_links
				   ? link_to_uprobes(program, path, pid, offsets, cookies,
						     probes->count)
				   : link_to_event(program, path, pid, offsets[i], cookies[i]);

		if (link < 0)
			code = errno;
		else
			vec_push(links, link);
	}
	while (code && links->count > first)
		close(links->items[--links->count]);
	return code;
}

void heap_program_sweep(struct heap_program *program, const struct map *ended)
{
	autofree struct heap_key *keys = xcalloc(SWEEP_BATCH, sizeof(*keys));
	autofree struct heap_block *blocks = xcalloc(SWEEP_BATCH, sizeof(*blocks));
	int map = map_descriptor(program, "blocks");
	uint32_t position = 0;

	for (int result = 0; !result;) {
		uint32_t count = SWEEP_BATCH;

		result =
			bpf_map_lookup_batch(map, &position, &position, keys, blocks, &count, NULL);
		for (uint32_t i = 0; i < count && (!result || errno == ENOENT); i++)
			if (blocks[i].time < map_get(ended, keys[i].pid) &&
			    bpf_map_delete_elem(map, &keys[i]) == 0)
				program->settings->swept_count++;
	}
}

#else

/* Creation always fails, so only heap_program_destroy is called after it. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct error *heap_program_create(uint32_t uprobe_type, struct heap_program **program)
{
	*program = NULL;
	return error_new("this build has no BPF (packages libbpf-dev and clang)");
}

void heap_program_destroy(struct heap_program *program)
{
}

struct heap_settings *heap_program_settings(struct heap_program *program)
{
	abort();
}

int heap_program_set_output(struct heap_program *program, enum heap_output output, int cpu, int fd)
{
	return ENOSYS;
}

struct error *heap_program_chain(struct heap_program *program, struct instant_program *instant)
{
	return NULL;
}

struct heap_counts heap_program_counts(const struct heap_program *program)
{
	return (struct heap_counts){0};
}

void heap_program_take_frees(struct heap_program *program, heap_free_list *frees)
{
}

int heap_program_attach(struct heap_program *program, const char *path,
			const heap_probe_list *probes, uint32_t pid, descriptor_list *links)
{
	return ENOSYS;
}

void heap_program_sweep(struct heap_program *program, const struct map *ended)
{
}

#endif
