#include "core/format/text/text_frame.h"

#include "core/format/io/text_lines.h"
#include "symbols/elf/demangle.h"

#define UNKNOWN "[unknown]"
#define PLT_SUFFIX "@plt"
#define ADDRESS_DIGITS_MAX 16

/* On 64-bit machines. Above the end are x86's vsyscall page, and perf's -1 for a failed walk. */
#define KERNEL_START UINT64_C(0xff00000000000000)
#define KERNEL_END UINT64_C(0xffffffffff600000)

/* The parenthesis that matches the one at `close`, or NULL. */
static char *find_opening(const char *text, char *close)
{
	size_t depth = 0;

	for (char *at = close + 1; at > text;) {
		at--;
		depth += *at == ')';
		if (*at == '(' && !--depth)
			return at;
	}
	return NULL;
}

static void drop_suffix(char *text, const char *suffix)
{
	if (ends_with(text, suffix))
		text[strlen(text) - strlen(suffix)] = '\0';
}

static void drop_offset(char *text, bool may_be_decimal)
{
	char *plus = strrchr(text, '+');

	if (plus && plus > text &&
	    (starts_with(plus, "+0x") ? consists_of(plus + strlen("+0x"), HEX_DIGITS)
				      : may_be_decimal && consists_of(plus + 1, DIGITS)))
		*plus = '\0';
}

/* Cuts "(PATH)" off the end, and returns the path or "". A C++ name's "(int)" follows no blank. */
static const char *cut_path(char *text)
{
	size_t length = strlen(text);
	char *open = ends_with(text, ")") ? find_opening(text, text + length - 1) : NULL;

	if (!open || (open > text && !is_blank(open[-1])))
		return "";
	text[length - 1] = text[trimmed_length(text, (size_t)(open - text))] = '\0';
	drop_offset(open + 1, false);
	drop_suffix(open + 1, " (deleted)");
	return same_text(open + 1, UNKNOWN) ? "" : open + 1;
}

static bool is_module(const char *name)
{
	return ends_with(name, ".ko") || strstr(name, ".ko.");
}

/* A module whose file perf did not find has its name in brackets, as these have. */
static bool is_kernel_file(const char *name)
{
	static const char *const user_names[] = {"[vdso",     "[vsyscall]", "[vectors]",
						 "[sigpage]", "[heap]",	    "[stack",
						 "[anon",     "[uprobes]",  NULL};

	return starts_with(name, "vmlinux") || is_module(name) ||
	       (*name == '[' && !starts_with_any(name, user_names));
}

static enum code_kind kind_of(const struct printed_frame *frame)
{
	const char *name = path_basename(frame->path);

	if ((starts_with(name, "perf-") && ends_with(name, ".map")) ||
	    starts_with(name, "jitted-") || starts_with(name, "[JIT] "))
		return CODE_JIT;
	if (frame->address >= KERNEL_START && frame->address < KERNEL_END)
		return CODE_KERNEL;
	return is_kernel_file(name) ? CODE_KERNEL : CODE_USER;
}

static bool is_address(const char *symbol)
{
	return starts_with(symbol, "0x") && consists_of(symbol + strlen("0x"), HEX_DIGITS);
}

bool frame_has_address(const char *text)
{
	const char *start = text + strspn(text, BLANKS);
	size_t digits = strspn(start, HEX_DIGITS);

	return digits && digits <= ADDRESS_DIGITS_MAX &&
	       (!start[digits] || is_blank(start[digits]));
}

bool frame_parse_perf(char *text, struct printed_frame *frame)
{
	char *symbol;

	if (!frame_has_address(text))
		return false;
	*frame = (struct printed_frame){.address = strtoull(text, &symbol, 16)};
	symbol += strspn(symbol, BLANKS);
	frame->inlined = ends_with(symbol, INLINED_MARK);
	frame->path = cut_path(symbol);
	if (frame->inlined)
		frame->path = "";
	drop_offset(symbol, kind_of(frame) != CODE_JIT);
	frame->symbol = same_text(symbol, UNKNOWN) || is_address(symbol) ? "" : symbol;
	frame->kind = kind_of(frame);
	return true;
}

struct printed_frame frame_parse_symbol(char *text)
{
	struct printed_frame frame = {.symbol = text, .path = ""};

	drop_offset(text, true);
	if (is_address(text))
		frame.address = strtoull(text, NULL, 16);
	if (is_address(text) || same_text(text, UNKNOWN))
		frame.symbol = "";
	frame.kind = kind_of(&frame);
	return frame;
}

/* "[ext4]" for a module's file, or for its name in brackets. */
static const char *kernel_library(const char *name, struct arena *arena)
{
	if (*name == '[' && !strstr(name, "kernel."))
		return name;
	if (!is_module(name))
		return "[kernel]";

	autofree char *module = xasprintf("[%.*s]", (int)strcspn(name, "."), name);

	return arena_strdup(arena, module);
}

struct library_info frame_library(const struct printed_frame *frame, struct arena *arena)
{
	const char *name = path_basename(frame->path);

	if (frame->kind == CODE_KERNEL)
		return (struct library_info){.name = kernel_library(name, arena)};
	if (frame->kind == CODE_JIT)
		return (struct library_info){.name = "[jit]"};
	return (struct library_info){.name = name,
				     .path = *frame->path == '/' ? frame->path : NULL};
}

/* bcc, bpftrace and old versions of perf print a C++ function's parameters. */
static void drop_parameters(char *name)
{
	char *close = strrchr(name, ')'), *open = close ? find_opening(name, close) : NULL;

	if (!open || open == name || is_blank(open[-1]) ||
	    (close[1] && !same_text(close, ") const")))
		return;
	*open = '\0';
	if (ends_with(name, "operator"))
		*open = '(';
}

static const char *nameless(const char *library, struct arena *arena)
{
	autofree char *name = xasprintf(*library == '[' ? "%s" : "[%s]", library);

	return *library ? arena_strdup(arena, name) : UNKNOWN;
}

/* A stub keeps its "@plt", which would be dropped as a symbol's version is. */
static const char *name_symbol(const char *symbol, enum name_form form, struct buffer *text)
{
	demangle_function(symbol, NULL, form, text);
	if (ends_with(symbol, PLT_SUFFIX) && !ends_with(buffer_text(text), PLT_SUFFIX))
		buffer_add_text(text, PLT_SUFFIX);
	return buffer_text(text);
}

struct site_info frame_site(const struct printed_frame *frame, const char *library,
			    struct arena *arena)
{
	const char *symbol = frame->symbol;
	autobuffer struct buffer text = {0};

	if (!*symbol)
		return (struct site_info){.name = nameless(library, arena)};
	if (frame->kind == CODE_MARK || (frame->kind == CODE_JIT && !is_mangled(symbol)))
		return (struct site_info){.name = symbol};

	/* Only a name with no blanks or brackets can be an ELF symbol, with a version or suffix. */
	bool is_symbol = !strpbrk(symbol, " (<[");
	char *name =
		arena_strdup(arena, is_symbol ? name_symbol(symbol, NAME_SHORT, &text) : symbol);
	const char *full = is_symbol ? name_symbol(symbol, NAME_FULL, &text) : symbol;

	if (!is_symbol)
		drop_parameters(name);
	return (struct site_info){.name = *name ? name : symbol,
				  .signature =
					  same_text(name, full) ? NULL : arena_strdup(arena, full)};
}
