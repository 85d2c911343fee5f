#include "core/runtime/python/python_file.h"

#include "core/runtime/python/python_collector.h"
#include "core/runtime/python/python_names.h"
#include "symbols/lookup.h"

#define RELEASE_CANDIDATE 0xc

/* A split function jumps into its cold part from many places. A chance match of bytes does not. */
#define COLD_JUMPS_MIN 16

/* Where the C library keeps a thread's id, from its pthread_t. */
#ifdef __aarch64__
#define GLIBC_TID 208
#define MUSL_TID 32
#else
#define GLIBC_TID 720
#define MUSL_TID 48
#endif

/* Before Py_Version, a version is known by the newest of these functions that it has. */
static const struct {
	unsigned minor;
	const char *function;
} first_with[] = {{10, "Py_NewRef"}, {9, "PyFrame_GetCode"}, {8, "PyConfig_Read"}};

/* A program may embed the interpreter and not export it. It still has this section, from 3.10. */
static bool find(struct dso *dso, const char *name, struct found_symbol *symbol)
{
	return dso_find_export(dso, name, symbol) ||
	       (dso_has_section(dso, ".PyRuntime") && dso_find_symbol(dso, name, symbol));
}

/* Returns the minor version of Python 3, or 0 if it is another, or its layout may yet change. */
static unsigned read_version(struct dso *dso, struct runtime_file *file)
{
	struct found_symbol symbol;

	if (find(dso, "Py_Version", &symbol)) {
		struct reader bytes = dso_bytes_at(dso, symbol.address);
		uint32_t version = reader_u32(&bytes), minor = version >> 16 & 0xff;
		bool is_stable = (version >> 4 & 0xf) >= RELEASE_CANDIDATE;

		snprintf(file->version, sizeof(file->version), "%u.%u%s", version >> 24, minor,
			 is_stable ? "" : " (pre-release)");
		return version >> 24 == 3 && is_stable ? minor : 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(first_with); i++) {
		if (find(dso, first_with[i].function, &symbol)) {
			snprintf(file->version, sizeof(file->version), "3.%u", first_with[i].minor);
			return first_with[i].minor;
		}
	}
	snprintf(file->version, sizeof(file->version), "3.7 or older");
	return 0;
}

/* The code type's size differs in 32-bit builds and in some for debugging, as do the offsets. */
static bool read_layout(struct dso *dso, unsigned minor, struct python_file *python)
{
	struct found_symbol runtime, code_type;
	bool is_free_threaded;

	if (!find(dso, "_PyRuntime", &runtime) || !find(dso, "PyCode_Type", &code_type) ||
	    !python_layout_find(minor, dso_bytes_at(dso, runtime.address), &python->layout,
				&is_free_threaded))
		return false;

	struct reader size = dso_bytes_at(dso, code_type.address + python->layout.type_size);
	bool is_usual = reader_u64(&size) == python->layout.at.code_size;

	if (is_free_threaded || !is_usual)
		snprintf(python->file.version, sizeof(python->file.version), "3.%u (%s)", minor,
			 is_usual ? "free-threaded" : "an unusual build");
	python->runtime = runtime.address;
	python->code_type = code_type.address;
	return is_usual;
}

static bool uses_glibc(struct dso *dso)
{
	struct found_symbol symbol;

	return dso_dynamic_names_have(dso, "GLIBC_") || find(dso, "__libc_setup_tls", &symbol);
}

struct runtime_file *python_inspect(struct dso *dso)
{
	const char *name = dso_identity(dso)->name;
	struct found_symbol eval;

	if ((dso_is_library(dso) && !strstr(name, "python")) ||
	    !(find(dso, "_PyEval_EvalFrameDefault", &eval) ||
	      (python_is_interpreter_file(name) && find(dso, "PyEval_EvalFrameEx", &eval))))
		return NULL;

	struct python_file *python = xnew(struct python_file);

	python->file.runtime = &python_runtime;
	python->file.is_supported = read_layout(dso, read_version(dso, &python->file), python);
	python->pthread_tid = uses_glibc(dso) ? GLIBC_TID : MUSL_TID;
	python->has_other_code = !python_is_interpreter_file(name);
	python->eval = (struct extent){eval.address, eval.address + eval.size};
	return &python->file;
}

/* Only gcc for x86-64 splits functions by default. A stripped file has no name for the part. */
static struct extent find_cold_part(struct dso *dso, struct extent hot)
{
	struct reader code = dso_bytes_at(dso, hot.start);
	const uint8_t *bytes = code.data;
	size_t size = MIN(code.size, hot.end - hot.start);
	cleanup(map_free) struct map jumps = {0};
	struct extent cold = {0}, other;
	uint64_t most = COLD_JUMPS_MIN - 1;

	for (size_t at = 2; at + sizeof(int32_t) <= size; at++) {
		int32_t distance;

		if (bytes[at - 1] != 0xe9 && !(bytes[at - 2] == 0x0f && bytes[at - 1] >> 4 == 8))
			continue;
		memcpy(&distance, bytes + at, sizeof(distance));

		uint64_t target = hot.start + at + sizeof(distance) + (uint64_t)distance;

		/* A jump to a function's start is a tail call. */
		if (target - hot.start < size || !function_around(dso, target, &other) ||
		    target == other.start)
			continue;

		uint64_t count = map_get(&jumps, other.start) + 1;

		map_put(&jumps, other.start, count);
		if (count > most) {
			most = count;
			cold = other;
		}
	}
	return cold;
}

void python_examine(struct python_file *file, struct dso *dso)
{
	if (file->is_examined)
		return;
	file->is_examined = true;
	file->cold_eval = find_cold_part(dso, file->eval);
	file->collector_count =
		python_find_collector(dso, file->collector, COLLECTOR_FUNCTIONS_MAX);
}
