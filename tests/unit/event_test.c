/* The event syntax, PMUs that this machine may lack, and tracepoints' fields. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <sys/stat.h>

#include "core/source/event/tracepoint.h"
#include "core/source/event_set/resolve.h"
#include "core/source/probe/entry.h"
#include "core/source/probe/exits.h"
#include "symbols/code/vector_instruction.h"

#define CORE_TYPE 4
#define ATOM_TYPE 10

/* A hybrid processor, as sysfs would describe it. */
static const char *const hybrid_files[][2] = {
	{"cpu_core/type", "4"},
	{"cpu_core/cpus", "0-7"},
	{"cpu_core/format/event", "config:0-7,32-35"},
	{"cpu_core/format/umask", "config:8-15"},
	{"cpu_core/format/edge", "config:18"},
	{"cpu_core/format/ldlat", "config1:0-15"},
	{"cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
	{"cpu_atom/type", "10"},
	{"cpu_atom/cpus", "8-15"},
	{"cpu_atom/format/event", "config:0-7"},
};

static char root[] = "/tmp/stacktop-pmus-XXXXXX";

static int make_sysfs(void **state __attribute__((unused)))
{
	require(mkdtemp(root));
	for (size_t i = 0; i < ARRAY_SIZE(hybrid_files); i++) {
		autofree char *path = xasprintf("%s/%s", root, hybrid_files[i][0]);

		for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
			*slash = '\0';
			mkdir(path, 0700);
			*slash = '/';
		}

		autofclose FILE *file = fopen(path, "w");

		require(file);
		fprintf(file, "%s\n", hybrid_files[i][1]);
	}
	return 0;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

static int remove_sysfs(void **state __attribute__((unused)))
{
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

struct resolved {
	struct sampling sampling;
	struct event_resolver *resolver;
	event_list events;
	struct error *error;
};

static void resolved_free(struct resolved *resolved)
{
	event_list_free(&resolved->events);
	event_resolver_destroy(take(resolved->resolver));
	error_destroy(take(resolved->error));
}

/* The parts of the one event in `text`, or NULL with an error. */
static const struct event_part *resolve(struct resolved *resolved, const char *text)
{
	struct event_context context = {.sampling = &resolved->sampling, .command = "true"};
	cleanup(event_specs_free) event_specs specs = {0};

	resolved_free(resolved);
	resolved->resolver = event_resolver_create(&context, root, NULL);
	resolved->error =
		event_specs_parse(text, &specs)
			?: event_resolve(resolved->resolver, &specs.items[0], &resolved->events);
	return resolved->error ? NULL : resolved->events.items[0]->parts.items;
}

#define RESOLVED(name) cleanup(resolved_free) struct resolved name = {.resolver = NULL}

/* `expected` has a line of "name=value" for each label. */
static void assert_labels(const struct event *event, const struct event_payload *payload,
			  const char *expected)
{
	cleanup(buffer_free) struct buffer packed = {0}, lines = {0};
	struct label_list rest = event_labels(event, payload, &packed);
	struct figure digits;

	for (struct label label; label_next(&rest, &label);) {
		assert_true(starts_with(label.key, LABEL_KEY_FIELD));
		buffer_printf(&lines, "%s=%s\n", label_name(label.key),
			      label_format(&label, &digits));
	}
	assert_string_equal(lines.data, expected);
}

TEST(a_list_splits_at_commas_outside_terms_and_templates)
{
	static const char *const names[] = {"cycles", "cpu", "uprobe:/lib/a.so:f<a,b>",
					    "mem:0x10/8:w", "sched:sched_switch"};
	cleanup(event_specs_free) event_specs specs = {0};

	assert_ok(event_specs_parse("cycles:upp,cpu/event=0x3c,edge,freq=5/k,"
				    "uprobe:/lib/a.so:f<a,b>/period=7/,mem:0x10/8:w,"
				    "sched:sched_switch:k/period=2/",
				    &specs));
	assert_int_equal(specs.count, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(specs.items[i].name, names[i]);
	assert_int_equal(specs.items[0].modifiers.precise, 2);
	assert_int_equal(specs.items[1].terms.count, 2);
	assert_int_equal(specs.items[1].frequency, 5);
	assert_int_equal(specs.items[2].period, 7);
	assert_string_equal(specs.items[4].label, "sched:sched_switch:k");
}

TEST(bad_syntax_is_a_usage_error_that_names_the_fault)
{
	static const char *const cases[][2] = {
		{"", "name is missing"},
		{"cpu,", "name is missing"},
		{"cycles/period=5", "closing '/'"},
		{"cycles/period=0/", "above 0"},
		{"cycles/period=-1/", "needs a number"},
		{"cycles/freq=99999999999999999999/", "needs a number"},
		{"cycles/perod=5/", "no term 'perod'"},
		{"cycles:x", "no modifier"},
		{"cycles:pppp", "most precision"},
		{"{cycles,instructions}", "braces"},
		{"cpu_core/evnt=1/", "no term or event 'evnt'"},
		{"cpu_core/umask=0x100/", "too large"},
		{"cahce-misses", "did you mean 'cache-misses'"},
		{"offcpu", "did you mean 'off-cpu'"},
		{"iTLB-stores", "unknown event"},
	};
	RESOLVED(resolved);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		require(!resolve(&resolved, cases[i][0]));
		if (!resolved.error->usage || !strstr(resolved.error->message, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], resolved.error->message);
	}
}

TEST(a_hybrid_processor_gets_a_part_for_each_kind_of_core)
{
	RESOLVED(resolved);
	const struct event_part *parts = resolve(&resolved, "instructions");

	require(parts && resolved.events.items[0]->parts.count == 2);
	assert_int_equal(parts[0].attr.config,
			 (uint64_t)ATOM_TYPE << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_int_equal(parts[1].attr.config,
			 (uint64_t)CORE_TYPE << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_string_equal(parts[0].cpus, "8-15");
	assert_true(parts[0].may_multiplex);

	require(parts = resolve(&resolved, "r1a8"));
	assert_int_equal(parts[0].attr.type, ATOM_TYPE);
	assert_int_equal(parts[1].attr.type, CORE_TYPE);
	assert_int_equal(parts[0].attr.config, 0x1a8);
}

TEST(terms_go_where_the_format_says)
{
	RESOLVED(resolved);
	const struct event_part *parts = resolve(&resolved, "cpu_core/event=0x1c3,umask=2,edge/");

	require(parts);
	assert_int_equal(parts[0].attr.config, 0x1000402c3);

	require(parts = resolve(&resolved, "cpu_core/mem-loads,ldlat=30/"));
	assert_int_equal(parts[0].attr.config, 0x1cd);
	assert_int_equal(parts[0].attr.config1, 30);
}

TEST(precise_memory_events_carry_the_address_and_its_level)
{
	struct event_payload payload = {
		.address = 0x7f00beef,
		.data_source = PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVL, MISS),
	};
	RESOLVED(resolved);

	resolved.sampling.all_fields = true;

	const struct event_part *parts = resolve(&resolved, "mem-loads");

	require(parts);
	assert_int_equal(parts[0].attr.precise_ip, 1);
	assert_int_equal(parts[0].attr.sample_type, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC);
	assert_labels(resolved.events.items[0], &payload, "addr=0x7f00beef\nlevel=L3 miss\n");

	payload.data_source =
		PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE);
	assert_labels(resolved.events.items[0], &payload, "addr=0x7f00beef\nlevel=remote RAM\n");
}

TEST(each_event_has_a_rate_of_its_own)
{
	static const struct {
		const char *text;
		uint32_t option_frequency;
		uint32_t option_period;
		bool by_frequency;
		uint64_t rate;
	} cases[] = {
		{"cpu", 0, 0, false, 1001001},
		{"cpu", 4000, 0, false, 250000},
		{"cpu/freq=100/", 4000, 0, false, 10000000},
		{"cycles", 0, 0, true, 999},
		{"cycles", 0, 5000, false, 5000},
		{"cycles/freq=7/", 0, 5000, true, 7},
		{"page-faults", 0, 0, false, 1},
		{"page-faults", 50, 0, true, 50},
		{"mem:0x1000", 50, 0, false, 1},
		{"off-cpu", 0, 5000, false, 1},
	};
	RESOLVED(resolved);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		resolved.sampling.frequency = cases[i].option_frequency;
		resolved.sampling.period = cases[i].option_period;

		const struct event_part *parts = resolve(&resolved, cases[i].text);

		require(parts);
		assert_int_equal(parts[0].attr.freq, cases[i].by_frequency);
		assert_int_equal(parts[0].attr.sample_period, cases[i].rate);
	}
}

TEST(tracepoint_fields_follow_the_format)
{
#ifndef HAVE_LIBTRACEEVENT
	print_message("built without libtraceevent\n");
	skip();
#endif
	static const char format[] =
		"name: made_up\nID: 77\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n\n"
		"\tfield:dev_t dev;\toffset:4;\tsize:4;\tsigned:0;\n"
		"\tfield:long ret;\toffset:8;\tsize:8;\tsigned:1;\n"
		"\tfield:char mode[4];\toffset:16;\tsize:4;\tsigned:0;\n"
		"\tfield:__data_loc char[] path;\toffset:20;\tsize:4;\tsigned:0;\n"
		"\tfield:void * where;\toffset:24;\tsize:8;\tsigned:0;\n\n"
		"print fmt: \"%s\", no_such_helper(REC->dev)\n";
	struct {
		uint16_t type;
		uint8_t flags, unused;
		uint32_t dev;
		int64_t ret;
		char mode[4];
		uint16_t path_offset, path_size;
		uint64_t where;
		char path[8];
	} raw = {77, 0, 0, 254 << 20 | 16, -11, {'W', 'S', 'M', 'F'}, 32, 5, 0xabc, "/a\nb"};
	struct event_payload payload = {.raw = &raw, .raw_size = sizeof(raw)};
	struct event event = {0};

	assert_ok(tracepoint_parse(format, &event.tracepoint));
	assert_int_equal(event.tracepoint->id, 77);
	assert_labels(&event, &payload,
		      "dev=254:16\nret=-11\nmode=WSMF\npath=/a\nb\nwhere=0xabc\n");
	assert_false(event_in_interrupt(&event, &payload));

	raw.flags = 0x10;
	payload.raw_size = 24;
	assert_labels(&event, &payload, "dev=254:16\nret=-11\nmode=WSMF\n");
	assert_true(event_in_interrupt(&event, &payload));
	event_free(&event);
}

TEST(a_functions_exits_are_its_instructions_and_not_bytes_that_look_like_them)
{
#if !defined(__x86_64__) || !defined(HAVE_CAPSTONE)
	print_message("needs capstone on x86-64\n");
	skip();
#endif
	/* mov $0xc3, %al; je 5; ret; jmp out */
	static const uint8_t code[] = {0xb0, 0xc3, 0x74, 0x01, 0xc3, 0xeb, 0x40};
	struct function_code function = {code, 0x1000, sizeof(code)};
	autovec exit_list exits = {0};

	require(function_find_exits(&function, &exits, &(uint64_t){0}) && exits.count == 2);
	assert_int_equal(exits.items[0].kind, EXIT_RETURN);
	assert_int_equal(exits.items[0].address, 0x1004);
	assert_int_equal(exits.items[1].kind, EXIT_JUMP);
	assert_int_equal(exits.items[1].address, 0x1005);
	assert_int_equal(exits.items[1].target, 0x1047);
	function.size--;
	assert_false(function_find_exits(&function, &exits, &(uint64_t){0}));
}

TEST(vector_instructions_are_measured)
{
	static const struct {
		const char *bytes;
		size_t size;
	} cases[] = {
		{"\xc5\xf8\x77", 3},		 /* vzeroupper */
		{"\xc5\xf9\x70\xc0\x1b", 5},	 /* vpshufd $27, %xmm0, %xmm0 */
		{"\x62\xe2\x7d\x28\x7a\xc6", 6}, /* vpbroadcastb %esi, %ymm16 */
		{"\xc5\xfe\x7f\x44\x17\xe0", 6}, /* vmovdqu %ymm0, -32(%rdi,%rdx) */
		{"\xc4\xe3\x79\x0f\x05\x01\x01\x01\x01\x08", 10}, /* vpalignr $8, X(%rip), ... */
		{"\x62\xf4\x7c\x18\xff\xf3", 0},		  /* push2, of a newer map */
		{"\xc5\xf9\x70\xc0", 0},			  /* cut off */
		{"\x48\x89\xf8", 0},				  /* mov %rdi, %rax */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(vector_instruction_at((const uint8_t *)cases[i].bytes,
						       strlen(cases[i].bytes))
					 .size,
				 cases[i].size);
}

/* Never run, so the processor need not have these instructions. */
#ifdef __x86_64__
#define FUNCTION(name, code)                                                                       \
	__asm__(".pushsection .text; .type " name ", @function; " name ": " code                   \
		"; ret; .size " name ", . - " name "; .popsection")

FUNCTION("starts_safely", "vmovd %esi, %xmm0");
FUNCTION("looks_like_a_jump", "vpbroadcastb %esi, %ymm16; mov %rdi, %rax");
FUNCTION("then_loops", "vpor %xmm1, %xmm0, %xmm0; 1: dec %rdi; jnz 1b");
#endif

/* How far into the function its probe goes, or -1 if it is refused. */
static int64_t entry_distance(struct dso *dso, const char *name)
{
	struct found_symbol function;
	struct entry_plan plan;
	uint64_t start;

	require(dso_find_symbol(dso, name, &function) &&
		dso_address_to_offset(dso, function.address, &start));

	struct error *error = entry_plan_make(dso, &function, &plan);
	int64_t distance = error ? -1 : (int64_t)(plan.offset - start);

	error_destroy(error);
	return distance;
}

TEST(no_probe_goes_on_an_instruction_that_kernels_misread)
{
#if !defined(__x86_64__) || !defined(HAVE_CAPSTONE)
	print_message("needs capstone on x86-64\n");
	skip();
#endif
	struct dso_cache *cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	autofree char *path = realpath("/proc/self/exe", NULL);
	struct dso *dso;

	assert_ok(dso_cache_open(cache, 0, path, &dso));
	assert_int_equal(entry_distance(dso, "starts_safely"), 0);
	assert_int_equal(entry_distance(dso, "looks_like_a_jump"), 6);
	assert_int_equal(entry_distance(dso, "then_loops"), -1);
	dso_unref(dso);
	dso_cache_destroy(cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_list_splits_at_commas_outside_terms_and_templates),
		cmocka_unit_test(bad_syntax_is_a_usage_error_that_names_the_fault),
		cmocka_unit_test(a_hybrid_processor_gets_a_part_for_each_kind_of_core),
		cmocka_unit_test(terms_go_where_the_format_says),
		cmocka_unit_test(precise_memory_events_carry_the_address_and_its_level),
		cmocka_unit_test(each_event_has_a_rate_of_its_own),
		cmocka_unit_test(tracepoint_fields_follow_the_format),
		cmocka_unit_test(
			a_functions_exits_are_its_instructions_and_not_bytes_that_look_like_them),
		cmocka_unit_test(vector_instructions_are_measured),
		cmocka_unit_test(no_probe_goes_on_an_instruction_that_kernels_misread),
	};

	return cmocka_run_group_tests(tests, make_sysfs, remove_sysfs);
}
