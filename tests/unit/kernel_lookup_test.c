#include "core/base/file.h"
#include "core/bpf/kernel_lookup.h"
#include "symbols/kernel/kallsyms.h"
#include "tests/unit/unit.h"

TEST(a_printed_symbol_parses_to_bounds_and_a_module)
{
	struct kernel_name name;

	assert_true(kernel_name_parse("ext4_sync_file+0x10/0x80 [ext4]", 0x1010, &name));
	assert_string_equal(name.name, "ext4_sync_file");
	assert_string_equal(name.module, "[ext4]");
	assert_int_equal(name.start, 0x1000);
	assert_int_equal(name.end, 0x1080);
	assert_true(kernel_name_parse("bpf_prog_0123456789abcdef_probe+0x0/0x8", 0x10, &name));
	assert_string_equal(name.module, "[bpf]");
	assert_true(kernel_name_parse("bpf_prog_load+0x0/0x8", 0x10, &name));
	assert_string_equal(name.module, "");
	assert_false(kernel_name_parse("0xffffffffa0000000", 0x10, &name));
}

TEST(a_lookup_agrees_with_kallsyms)
{
	autoclose int program = kernel_lookup_open();
	autofree char *list = file_read_text(KERNEL_SYMBOL_LIST);
	const char *line = list ? strstr(list, " T vfs_read\n") : NULL;
	uint64_t address = line ? strtoull(line - 16, NULL, 16) : 0;
	struct kernel_name name;

	if (program < 0 || !address) {
		print_message("needs the privilege to load a BPF program\n");
		free(take(list));
		skip();
	}
	assert_true(kernel_lookup(program, address + 8, &name));
	assert_string_equal(name.name, "vfs_read");
	assert_int_equal(name.start, address);
	assert_false(kernel_lookup(program, 0x1000, &name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_printed_symbol_parses_to_bounds_and_a_module),
		cmocka_unit_test(a_lookup_agrees_with_kallsyms),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
