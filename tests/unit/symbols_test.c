#include "tests/unit/unit.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "symbols/code/code_extent.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/demangle_ada.h"
#include "symbols/elf/machine_code.h"
#include "symbols/elf/symbol_index.h"
#include "symbols/jit/jit_table.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/lookup.h"

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)
#define MODULE_TEXT UINT64_C(0xffffffffc0000000)

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
			       "ffffffff81000000 T _text\n"
			       "ffffffff81000000 T _stext\n"
			       "ffffffff81000000 T startup_64\n"
			       "ffffffff81000100 t __do_sys_getpid\n"
			       "ffffffff81000100 T __x64_sys_getpid\n"
			       "ffffffff81000200 T _etext\n"
			       "ffffffff82000000 D jiffies\n"
			       "ffffffffc0100000 t bpf_prog_6deef7357e7b4530_filter\t[bpf]\n"
			       "ffffffffc0000000 t ext4_read\t[ext4]\n";

static int file_with(const void *bytes, size_t size)
{
	int fd = memfd_create("test", 0);

	require(fd >= 0 && file_write_all(fd, bytes, size));
	return fd;
}

TEST(the_tree_agrees_with_an_array)
{
	static struct symbol symbols[2000];
	const struct symbol *expected[300] = {0};
	struct symbol_tree tree = {0};
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		uint64_t start = random_below(&seed, 250), end = start + random_below(&seed, 50);

		symbol_tree_insert(&tree, start, end, &symbols[i]);
		for (uint64_t at = 0; at < ARRAY_SIZE(expected); at++) {
			if (start <= at && at < end)
				expected[at] = &symbols[i];
			assert_ptr_equal(symbol_tree_find(&tree, at), expected[at]);
		}
	}
	symbol_tree_free(&tree);
}

TEST(the_index_sorts_addresses_of_any_width)
{
	uint64_t seed = 1;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		struct symbol_index index = {0};
		uint64_t sum = 0, previous = 0;

		for (int i = 0; i < 500; i++) {
			vec_push(&index.entries, (struct index_entry){hash_word(++seed) >> shift});
			sum += vec_last(&index.entries).start;
		}
		symbol_index_sort(&index);
		vec_each(entry, &index.entries) {
			assert_true(entry->start >= previous);
			previous = entry->start;
			sum -= entry->start;
		}
		assert_int_equal(sum, 0);
		vec_free(&index.entries);
	}
}

TEST(a_function_holds_its_labels_and_yields_to_inner_functions)
{
	struct index_entry entries[] = {{100, "outer", 100}, {110, "label"}, {150, "inner", 10}};
	struct symbol_index index = {{entries, ARRAY_SIZE(entries)}};
	struct index_match match;

	require(symbol_index_find(&index, 120, &match));
	assert_string_equal(match.first->name, "outer");
	require(symbol_index_find(&index, 155, &match));
	assert_string_equal(match.first->name, "inner");
	require(symbol_index_find(&index, 170, &match));
	assert_string_equal(match.first->name, "outer");
	assert_int_equal(match.from, 160);
	assert_false(symbol_index_find(&index, 200, &match));
	assert_false(symbol_index_find(&index, 99, &match));
}

TEST(names_are_demangled)
{
	static const char *const cases[][3] = {
		{"_ZNK3foo3barEi@@V1", "foo::bar", "foo::bar(int) const"},
		{"_Z3maxIiET_S0_S0_", "max<int>", "int max<int>(int, int)"},
		{"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write",
		 "core::fmt::write"},
		{"_RNvCs1234_7mycrate3foo", "mycrate::foo", "mycrate::foo"},
		{"_ZN1S3strB5cxx11Ev.isra.0.cold", "S::str", "S::str()"},
		{"_D4shop4Cart5totalMxFiZv", "shop.Cart.total", "shop.Cart.total(int) const"},
		{"camlStdlib__List__$2b$21_12", "Stdlib.List.+!_12", "Stdlib.List.+!_12"},
		{"camlStdlib__List.a__b_12", "Stdlib.List.a__b_12", "Stdlib.List.a__b_12"},
		{"__shop_MOD_total.part.0", "shop::total", "shop::total"},
		{"script.cold", "script.cold", "script.cold"},
		{"_Zebra", "_Zebra", "_Zebra"},
		{"memcpy@GLIBC_2.2.5", "memcpy", "memcpy"},
	};
	autobuffer struct buffer text = {0};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(demangle(cases[i][0], NAME_SHORT, &text), cases[i][1]);
		assert_string_equal(demangle(cases[i][0], NAME_FULL, &text), cases[i][2]);
	}
}

TEST(a_name_that_doubles_at_every_step_is_cut_short)
{
	autobuffer struct buffer symbol = {0}, text = {0};

	buffer_add_text(&symbol, "_Z1f1pIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		buffer_printf(&symbol, "S_IS%c_S%c_E", *digit, *digit);
	assert_true(ends_with(demangle(symbol.data, NAME_FULL, &text), "..."));
	assert_in_range(text.size, KIB, 32 * KIB);
}

TEST(a_d_name_that_doubles_at_every_step_stays_mangled)
{
	autobuffer struct buffer symbol = {0}, text = {0};

	/* Each argument is an associative array from the one before to the same. */
	buffer_add_text(&symbol, "_D1fFHHiii");
	for (int i = 0; i < 60; i++) {
		buffer_add_text(&symbol, "HQgQi");
		if (i == 0) {
			buffer_add_text(&symbol, "Zv");
			assert_true(starts_with(demangle(symbol.data, NAME_FULL, &text), "f(int["));
			symbol.size -= 2;
		}
	}
	buffer_add_text(&symbol, "Zv");
	assert_string_equal(demangle(symbol.data, NAME_FULL, &text), symbol.data);
}

TEST(an_ada_name_may_grow_by_only_one_attribute)
{
	autobuffer struct buffer text = {0};

	assert_true(demangle_ada("shop__cartSO", &text));
	assert_string_equal(text.data, "shop.cart'Output");
	assert_false(demangle_ada("aSO__aSO__aSO__aSO__aSO__aSO__aSO", &text));
}

TEST(an_aarch64_function_ends_before_its_tail_callee)
{
	/* cbz x0,+12; subs x0,x0,#1; b.ne -4; b +4; and the callee: add x0,x0,#1; ret; bl -8 */
	static const uint32_t code[] = {0xb4000060, 0xf1000400, 0x54ffffe1, 0x14000001,
					0x91000400, 0xd65f03c0, 0x97fffffe};
	struct elf_segment segment = {PT_LOAD, PF_X, 0, 0x5000, sizeof(code), sizeof(code)};
	struct elf_file file = {.image = {(const uint8_t *)code, sizeof(code)},
				.machine = EM_AARCH64,
				.segments = {&segment, 1}};
	cleanup(map_free) struct map called = {0};
	struct code_bounds bounds = {0x5000, UINT64_MAX, &called};

	assert_int_equal(code_certain_end(&file, &bounds), 0x5010);
	assert_int_equal(code_reach(&file, &bounds), 0x5018);
	code_find_called(&file, 0x5000, &called);
	assert_int_equal(code_reach(&file, &bounds), 0x5010);
}

static const char *jit_name(const struct jit_table *table, uint64_t offset)
{
	struct symbol symbol;

	return jit_table_find(table, offset, &symbol) ? symbol.name : "";
}

TEST(replaced_jit_code_keeps_its_name)
{
	static const char map[] = "1000 100 old one\nnonsense\n0x1040 0x10 new\n2000 10 unfinished";
	struct reader file = reader_over(map, strlen("1000 100 old one\nnons"));
	struct jit_table table = {0};

	assert_true(jit_read_map(&table, &file, 10));

	uint64_t early = jit_table_offset(&table, 0x1044, 15);

	file.size = strlen(map);
	assert_true(jit_read_map(&table, &file, 20));
	assert_string_equal(jit_name(&table, early), "old one");
	assert_int_equal(jit_table_offset(&table, 0x1044, 15), early);
	assert_string_equal(jit_name(&table, jit_table_offset(&table, 0x1044, 25)), "new");
	assert_string_equal(jit_name(&table, jit_table_offset(&table, 0x1050, 25)), "old one");
	assert_string_equal(jit_name(&table, 0x2000), "");
	symbol_tree_free(&table.tree);
}

/* A jitdump record: `name` is loaded at 0x1000 at `time`. */
static void add_jit_load(struct buffer *dump, const char *name, uint64_t time)
{
	uint64_t record[7] = {(sizeof(record) + strlen(name) + 1) << 32, time, 0, 0, 0x1000, 0x10};

	buffer_add(dump, record, sizeof(record));
	buffer_add(dump, name, strlen(name) + 1);
}

TEST(a_sample_right_behind_a_jitdumps_mapping_sees_replaced_code)
{
	struct dso_cache *cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	uint32_t header[10] = {0x4a695444, 1, sizeof(header)};
	uint64_t now = clock_now(), offset;
	autobuffer struct buffer dump = {0};
	char path[] = "/tmp/jit-XXXXXX.dump";
	autoclose int fd = mkstemps(path, strlen(".dump"));

	buffer_add(&dump, header, sizeof(header));
	add_jit_load(&dump, "old", now + 10);
	add_jit_load(&dump, "new", now + 20);
	require(fd >= 0 && file_write_all(fd, dump.data, dump.size));

	struct mapping_info mapping = {
		.pid = getpid(), .start = 0x2000, .end = 0x3000, .path = path};
	struct dso *dso = dso_cache_map(cache, &mapping, &offset);
	uint64_t late = dso_jit_offset(dso, 0x1000, now + 25);

	unlink(path);
	assert_int_not_equal(dso_jit_offset(dso, 0x1000, now + 15), late);
	dso_unref(dso);
	dso_cache_destroy(cache);
}

/* The name and module of an address, and in `notices` what the user would be told. */
static char *kernel_name(const char *list, const struct mapping_info *recorded, uint64_t address,
			 struct notices *notices)
{
	autoclose int fd = file_with(list, strlen(list));
	autofree char *path = xasprintf("/proc/self/fd/%d", fd);
	struct kernel *kernel = kernel_create(path, recorded);

	if (recorded)
		kernel_add_mapping(kernel, recorded);

	struct symbol symbol = kernel_function_at(kernel, address, notices);
	char *text = xasprintf("%s%s", symbol.name, symbol.module ?: "");

	kernel_destroy(kernel);
	return text;
}

static void expect_kernel_name(const char *list, const struct mapping_info *recorded,
			       uint64_t address, const char *expected, const char *reported)
{
	struct notices *notices = notices_create();
	autofree char *name = kernel_name(list, recorded, address, notices);

	assert_string_equal(name, expected);
	assert_int_equal(notices_count(notices), reported ? 1 : 0);
	if (reported)
		assert_notice_has(notices, 0, reported);
	notices_destroy(notices);
}

TEST(kernel_modules_and_bpf_programs_have_names)
{
	expect_kernel_name(kallsyms, NULL, KERNEL_TEXT + 1, "startup_64", NULL);
	expect_kernel_name(kallsyms, NULL, KERNEL_TEXT + 0x1ff, "__x64_sys_getpid", NULL);
	expect_kernel_name(kallsyms, NULL, KERNEL_TEXT + 0x200, "[kernel]", NULL);
	expect_kernel_name(kallsyms, NULL, MODULE_TEXT + 8, "ext4_read[ext4]", NULL);
	expect_kernel_name(kallsyms, NULL, MODULE_TEXT + 0x80000, "[kernel]", NULL);
	expect_kernel_name(kallsyms, NULL, MODULE_TEXT + 0x100008,
			   "bpf_prog_6deef7357e7b4530_filter[bpf]", NULL);
}

TEST(hidden_kernel_addresses_are_explained)
{
	expect_kernel_name("0000000000000000 T _text\n0000000000000000 t f\n", NULL, KERNEL_TEXT,
			   "[kernel]", "kptr_restrict");
}

TEST(an_unreadable_kernel_list_is_told_as_that)
{
	struct notices *notices = notices_create();
	struct kernel *kernel = kernel_create("/nonexistent/kallsyms", false);

	assert_true(kernel_function_at(kernel, KERNEL_TEXT, notices).nameless);
	assert_int_equal(notices_count(notices), 1);
	assert_notice_has(notices, 0, strerror(ENOENT));
	kernel_destroy(kernel);
	notices_destroy(notices);
}

TEST(a_recording_gets_names_only_from_its_own_kernel)
{
	uint64_t moved = KERNEL_TEXT + 0x200000;
	struct mapping_info recorded = {.start = moved,
					.file_offset = moved,
					.path = "[kernel.kallsyms]_text",
					.build_id = kernel_build_id()};

	if (!recorded.build_id.size) {
		print_message("this kernel has no build id\n");
		skip();
	}
	expect_kernel_name(kallsyms, &recorded, moved + 0x101, "__x64_sys_getpid", NULL);
	expect_kernel_name(kallsyms, &recorded, MODULE_TEXT + 0x200008, "[kernel]", NULL);
	recorded.build_id.bytes[0] ^= 1;
	expect_kernel_name(kallsyms, &recorded, moved + 0x101, "[kernel]", "another kernel");
	recorded.build_id.size = 0;
	expect_kernel_name(kallsyms, &recorded, moved + 0x101, "[kernel]", "does not say");
}

static volatile sig_atomic_t other_faults;

static void count_fault(int number)
{
	other_faults += number == SIGBUS;
}

TEST(a_truncated_image_reads_as_zeros_and_other_faults_pass_on)
{
	static uint8_t bytes[256 * KIB];
	autoclose int fd = file_with(memset(bytes, 7, sizeof(bytes)), sizeof(bytes));
	struct image image;

	signal(SIGBUS, count_fault);
	assert_ok(image_map(fd, sizeof(bytes), &image));
	assert_int_equal(image.data[image.size], 0);
	require(ftruncate(fd, 1) == 0);
	assert_false(image_truncated(&image));
	assert_int_equal(image.data[image.size - 1], 0);
	assert_int_equal(image.data[0], 7);
	assert_true(image_truncated(&image));
	assert_int_equal(other_faults, 0);
	raise(SIGBUS);
	assert_int_equal(other_faults, 1);
	image_free(&image);
}

TEST(aarch64_stubs_and_resolvers_are_read)
{
	/* adrp x16,+0x1f000; ldr x17,[x16,#24]; add x16,x16,#24; adrp x0,-0x1000; add x0,#64 */
	static const uint32_t code[] = {0xf00000f0, 0xf9400e11, 0x91006210, 0xf0ffffe0, 0x91010000};
	struct elf_segment segment = {PT_LOAD, PF_X, 0, 0x5010, sizeof(code), sizeof(code)};
	struct elf_file file = {.image = {(const uint8_t *)code, sizeof(code)},
				.machine = EM_AARCH64,
				.segments = {&segment, 1}};
	struct addresses found;

	code_jump_slots(&file, 0x5010, 12, &found);
	assert_int_equal(found.count, 1);
	assert_int_equal(found.items[0], 0x24018);
	code_taken_addresses(&file, 0x501c, 8, &found);
	assert_int_equal(found.count, 1);
	assert_int_equal(found.items[0], 0x4040);
}

TEST(symbols_are_found_by_name)
{
	struct dso_cache *cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	autofree char *path = realpath("/proc/self/exe", NULL);
	struct found_symbol function, data;
	struct dso_summary summary;
	struct dso *dso;

	assert_ok(dso_cache_open(cache, 0, path, &dso));
	require(dso_find_symbol(dso, "count_fault", &function));
	require(dso_find_symbol(dso, "other_faults", &data));
	assert_int_equal(function.kind, SYMBOL_FUNCTION);
	assert_int_equal(data.kind, SYMBOL_DATA);
	assert_int_equal(data.address - function.address,
			 (uintptr_t)&other_faults - (uintptr_t)count_fault);
	assert_false(dso_find_symbol(dso, "count_faul", &function));
	dso_summarize(dso, &summary);
	assert_true(summary.eh_frame && summary.symtab && !summary.go_table);
	dso_unref(dso);
	dso_cache_destroy(cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tree_agrees_with_an_array),
		cmocka_unit_test(the_index_sorts_addresses_of_any_width),
		cmocka_unit_test(a_function_holds_its_labels_and_yields_to_inner_functions),
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(a_name_that_doubles_at_every_step_is_cut_short),
		cmocka_unit_test(a_d_name_that_doubles_at_every_step_stays_mangled),
		cmocka_unit_test(an_ada_name_may_grow_by_only_one_attribute),
		cmocka_unit_test(an_aarch64_function_ends_before_its_tail_callee),
		cmocka_unit_test(replaced_jit_code_keeps_its_name),
		cmocka_unit_test(a_sample_right_behind_a_jitdumps_mapping_sees_replaced_code),
		cmocka_unit_test(kernel_modules_and_bpf_programs_have_names),
		cmocka_unit_test(hidden_kernel_addresses_are_explained),
		cmocka_unit_test(an_unreadable_kernel_list_is_told_as_that),
		cmocka_unit_test(a_recording_gets_names_only_from_its_own_kernel),
		cmocka_unit_test(a_truncated_image_reads_as_zeros_and_other_faults_pass_on),
		cmocka_unit_test(aarch64_stubs_and_resolvers_are_read),
		cmocka_unit_test(symbols_are_found_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
