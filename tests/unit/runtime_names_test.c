#include "core/runtime/python/python_names.h"
#include "core/runtime/runtime.h"
#include "tests/unit/unit.h"

static bool is_machinery(const char *library, const char *function)
{
	return runtime_is_machinery(&(struct library_info){library}, function);
}

TEST(the_interpreter_is_known_by_its_file_name)
{
	static const char *const interpreters[] = {"python",
						   "python3",
						   "python3.11",
						   "python3.13t",
						   "python3.11d",
						   "python3.11-dbg",
						   "platform-python3.6",
						   "libpython3.so",
						   "libpython3.11.so.1.0",
						   "libpython3.14td.so",
						   "python3.11 (deleted)"};
	static const char *const others[] = {"",
					     "python3_plugin.so",
					     "python311_plugin.so",
					     "pythonista",
					     "python3.11-config",
					     "libpythonqt.so",
					     "libpython3.11",
					     "libboost_python311.so",
					     "uwsgi"};

	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if (!python_is_interpreter_file(interpreters[i]))
			fail_msg("%s", interpreters[i]);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (python_is_interpreter_file(others[i]))
			fail_msg("%s", others[i]);
}

TEST(all_of_the_interpreter_is_machinery_but_the_libraries_linked_into_it)
{
	assert_true(is_machinery("python3.11", "python3.11+0x4d4890"));
	assert_true(is_machinery("libpython3.12.so.1.0", "list_sort_impl"));
	assert_true(is_machinery("python3.11", "deflate@plt"));
	assert_false(is_machinery("python3.12", "deflate_slow"));
	assert_false(is_machinery("python3.12", "sqlite3VdbeExec"));
}

TEST(a_program_that_embeds_the_interpreter_keeps_its_own_functions)
{
	assert_true(is_machinery("uwsgi", "_PyEval_EvalFrameDefault"));
	assert_true(is_machinery("uwsgi", "PyObject_Call"));
	assert_true(is_machinery("uwsgi", "Py_RunMain"));
	assert_true(is_machinery("uwsgi", "method_vectorcall"));
	assert_true(is_machinery("uwsgi", "type_call.lto_priv.0"));
	assert_false(is_machinery("uwsgi", "type_caller"));
	assert_false(is_machinery("uwsgi", "uwsgi_request_wsgi"));
	assert_false(is_machinery("uwsgi", "uwsgi+0x1234"));
	assert_false(is_machinery("python3_plugin.so", "python_call"));
}

TEST(an_extension_is_not_machinery)
{
	assert_false(is_machinery("_umath.cpython-311-x86_64-linux-gnu.so", "_PyArray_Cast"));
	assert_false(is_machinery("_rust.abi3.so", "PyObject_Sign"));
	assert_false(is_machinery("", "PyArray_Sum"));
	assert_false(is_machinery("", "PyInit_zlib"));
}

TEST(names_alone_tell_offsets_and_trampolines)
{
	assert_true(is_machinery("", "python3.11+0x4d4890"));
	assert_true(is_machinery("", "libpython3.11.so.1.0+0x1f00"));
	assert_true(is_machinery("[jit]", "py::Cart.price:/srv/app.py"));
	assert_false(is_machinery("app", "py::object::call"));
}

TEST(installed_source_is_found_wherever_python_is)
{
	static const char *const installed[] = {"/usr/lib/python3.11/json/decoder.py",
						"/usr/lib/python3/dist-packages/flask/app.py",
						"/usr/lib64/python3.9/re.py",
						"/opt/conda/envs/x/lib/python3.13t/os.py",
						"/home/a/.pyenv/versions/3.8.1/lib/python3.8/os.py",
						"/srv/.venv/lib/python3.12/site-packages/six.py",
						"/opt/lib/python312.zip/os.py",
						"/app/pip/site-packages/six.py",
						"<frozen importlib._bootstrap>"};
	static const char *const own[] = {"/srv/app.py",
					  "/home/a/python3.11/app.py",
					  "/srv/lib/python3-tools/app.py",
					  "/srv/mylib/python3/app.py",
					  "/usr/lib/shop/app.py",
					  "/srv/site-packages.py",
					  "<string>",
					  ""};

	for (size_t i = 0; i < ARRAY_SIZE(installed); i++)
		if (!runtime_is_installed_source(installed[i]))
			fail_msg("%s", installed[i]);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (runtime_is_installed_source(own[i]))
			fail_msg("%s", own[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_interpreter_is_known_by_its_file_name),
		cmocka_unit_test(
			all_of_the_interpreter_is_machinery_but_the_libraries_linked_into_it),
		cmocka_unit_test(a_program_that_embeds_the_interpreter_keeps_its_own_functions),
		cmocka_unit_test(an_extension_is_not_machinery),
		cmocka_unit_test(names_alone_tell_offsets_and_trampolines),
		cmocka_unit_test(installed_source_is_found_wherever_python_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
