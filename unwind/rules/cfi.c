#include "unwind/rules/cfi.h"

#include <dwarf.h>

#include "symbols/dso/debug_files.h"
#include "unwind/rules/call_check.h"
#include "unwind/rules/eh_frame_image.h"
#include "unwind/rules/ocaml_rule.h"

struct expression {
	Dwarf_Op *ops;
	size_t count;
	Dwarf_Op room[3];
};

/* Of one entry. A large function has hundreds of rows, and the list is searched in order. */
#define KNOWN_ROWS_MAX 16

struct known_row {
	uint64_t start, end;
	struct rule rule;
	struct known_row *next;
};

static void close_entry(struct cfi *cfi)
{
	dwarf_cfi_end(take(cfi->eh_frame));
	elf_end(take(cfi->image_elf));
	free(take(cfi->image));
}

void cfi_close(struct cfi *cfi)
{
	close_entry(cfi);
	dwarf_end(cfi->dwarf);
	elf_view_destroy(cfi->view);
	map_free(&cfi->known_rows);
	arena_free(&cfi->rows);
}

static Dwarf_CFI *open_entry(struct cfi *cfi, struct dso *dso, const struct eh_frame_entry *entry)
{
	size_t size;

	if (cfi->image && cfi->fde == entry->fde)
		return cfi->eh_frame;
	close_entry(cfi);
	cfi->fde = entry->fde;
	cfi->image = eh_frame_image_create(dso_eh_frame(dso), entry, &size);
	if (cfi->image) {
		cfi->image_elf = elf_memory(cfi->image, size);
		cfi->eh_frame = dwarf_getcfi_elf(cfi->image_elf);
	}
	return cfi->eh_frame;
}

static Dwarf_CFI *open_debug_frame(struct cfi *cfi, struct dso *dso)
{
	if (cfi->view)
		return cfi->debug_frame;

	const struct elf_file *file = dso_file_with(dso, "frame");

	cfi->view = elf_view_create(file);

	/* The view is 64-bit, and 32-bit code is not unwound. */
	if (!file || !file->is_64_bit)
		return NULL;
	dso_set_problem(dso, elf_view_add_debug(cfi->view, "frame", NULL));

	Elf *elf = elf_view_finish(cfi->view);

	cfi->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	return cfi->debug_frame = dwarf_getcfi(cfi->dwarf);
}

/* The caller frees it. A file with .debug_frame has a small .eh_frame too, so both are tried. */
static Dwarf_Frame *find_row(struct cfi *cfi, struct dso *dso, const struct eh_frame_entry *entry,
			     uint64_t address)
{
	Dwarf_Frame *row;

	if (entry && dwarf_cfi_addrframe(open_entry(cfi, dso, entry), address, &row) == 0)
		return row;
	return dwarf_cfi_addrframe(open_debug_frame(cfi, dso), address, &row) == 0 ? row : NULL;
}

static bool narrow(Dwarf_Word wide, int32_t *offset)
{
	*offset = (int32_t)wide;
	return *offset == (int64_t)wide;
}

/* Whether the operation is "register plus offset", as DW_OP_bregx or DW_OP_bregN. */
static bool is_based_on(const Dwarf_Op *op, unsigned number, int32_t *offset)
{
	if (op->atom == DW_OP_bregx)
		return op->number == number && narrow(op->number2, offset);
	return op->atom == DW_OP_breg0 + number && narrow(op->number, offset);
}

static bool get_register(Dwarf_Frame *row, unsigned number, struct expression *place)
{
	return dwarf_frame_register(row, (int)number, place->room, &place->ops, &place->count) == 0;
}

/* libdw reports a register that was never saved as "undefined", so that too means unchanged. */
static enum saved_place locate(Dwarf_Frame *row, unsigned number, int32_t *cfa_offset)
{
	struct expression place;

	*cfa_offset = 0;
	if (!get_register(row, number, &place))
		return SAVED_UNKNOWN;
	if (place.count == 0)
		return SAVED_NOWHERE;
	if (place.count == 2 && place.ops[0].atom == DW_OP_call_frame_cfa &&
	    place.ops[1].atom == DW_OP_plus_uconst && narrow(place.ops[1].number, cfa_offset))
		return SAVED_ON_STACK;
	return SAVED_UNKNOWN;
}

static bool is_undefined(Dwarf_Frame *row, unsigned number)
{
	struct expression place;

	return get_register(row, number, &place) && place.count == 0 && place.ops;
}

/* Whether the caller's frame pointer is where the frame pointer points. */
static bool has_frame_record(Dwarf_Frame *row)
{
	struct expression place;
	int32_t offset = 0;

	/* libdw puts the CFA on the expression's stack first. */
	return get_register(row, ARCH_FP, &place) && place.count > 0 && place.count <= 2 &&
	       is_based_on(&place.ops[place.count - 1], ARCH_FP, &offset) && offset == 0;
}

/* One expression covers a whole PLT: sp + 8, and 8 more past the push in each 16-byte stub. */
static bool compile_plt(const struct expression *cfa, uint64_t address, struct rule *rule)
{
	static const uint8_t atoms[] = {DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, 0,
					DW_OP_ge,    DW_OP_lit3,   DW_OP_shl,	DW_OP_plus};

	if (cfa->count != ARRAY_SIZE(atoms) || cfa->ops[0].number != 8 || cfa->ops[1].number != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(atoms); i++)
		if (atoms[i] && cfa->ops[i].atom != atoms[i])
			return false;

	unsigned push_end = cfa->ops[4].atom - (unsigned)DW_OP_lit0;

	rule->cfa_offset = address % 16 >= push_end ? 16 : 8;
	return push_end < 16;
}

static enum rule_form compile_cfa(Dwarf_Frame *row, uint64_t address, struct rule *rule)
{
	struct expression cfa;

	if (dwarf_frame_cfa(row, &cfa.ops, &cfa.count) != 0)
		return RULE_COMPLEX;
	if (cfa.count == 1 && is_based_on(cfa.ops, ARCH_SP, &rule->cfa_offset))
		return RULE_SP;
	if (cfa.count == 1 && is_based_on(cfa.ops, ARCH_FP, &rule->cfa_offset))
		return RULE_FP;
	if (cfa.count == 2 && cfa.ops[1].atom == DW_OP_deref) {
		if (is_based_on(cfa.ops, ARCH_FP, &rule->cfa_offset))
			return RULE_REALIGNED;
		if (is_based_on(cfa.ops, ARCH_SP, &rule->cfa_offset) &&
		    rule->cfa_offset == (int32_t)arch_signal_slot(ARCH_SP))
			return RULE_SIGNAL;
	}
	if (cfa.count == 3 && is_based_on(cfa.ops, ARCH_SP, &rule->cfa_offset) &&
	    cfa.ops[1].atom == DW_OP_deref && cfa.ops[2].atom == DW_OP_plus_uconst &&
	    cfa.ops[2].number == sizeof(uint64_t))
		return RULE_SAVED_SP;
	return compile_plt(&cfa, address, rule) ? RULE_SP : RULE_COMPLEX;
}

/* OCaml marks the frames that change stacks as signal frames, so that debuggers allow the jump. */
static bool compile_switch(Dwarf_Frame *row, struct rule *rule)
{
	struct expression cfa;
	int32_t slot;

	if (dwarf_frame_cfa(row, &cfa.ops, &cfa.count) != 0 || (cfa.count != 3 && cfa.count != 5) ||
	    !is_based_on(cfa.ops, ARCH_SP, &slot) || slot < 0 || slot > INT16_MAX)
		return false;
	for (size_t i = 1; i < cfa.count; i += 2)
		if (cfa.ops[i].atom != DW_OP_deref || cfa.ops[i + 1].atom != DW_OP_plus_uconst ||
		    (i + 2 < cfa.count && cfa.ops[i + 1].number))
			return false;
	if (!narrow(cfa.ops[cfa.count - 1].number, &rule->cfa_offset) ||
	    locate(row, ARCH_RETURN_COLUMN, &rule->return_offset) != SAVED_ON_STACK ||
	    locate(row, ARCH_FP, &rule->fp_offset) == SAVED_UNKNOWN)
		return false;
	rule->slot_offset = (int16_t)slot;
	rule->switch_kind = cfa.count == 3 ? SWITCH_BY_SLOT : SWITCH_BY_TWO_SLOTS;
	return true;
}

static enum rule_form compile_row(Dwarf_Frame *row, uint64_t address, struct rule *rule)
{
	bool is_signal;

	if (dwarf_frame_info(row, NULL, NULL, &is_signal) != ARCH_RETURN_COLUMN)
		return RULE_COMPLEX;
	if (is_undefined(row, ARCH_RETURN_COLUMN))
		return RULE_ROOT;

	enum rule_form form = compile_cfa(row, address, rule);

	if (is_signal && form != RULE_SIGNAL && compile_switch(row, rule))
		return RULE_SWITCH;
	if (is_signal || form == RULE_SIGNAL)
		return is_signal && form == RULE_SIGNAL ? RULE_SIGNAL : RULE_COMPLEX;

	enum saved_place returns = locate(row, ARCH_RETURN_COLUMN, &rule->return_offset);

	if (returns == SAVED_UNKNOWN || (returns == SAVED_NOWHERE && !ARCH_HAS_LINK_REGISTER))
		return RULE_COMPLEX;
	if (form == RULE_REALIGNED)
		return has_frame_record(row) ? form : RULE_COMPLEX;
	if (locate(row, ARCH_FP, &rule->fp_offset) == SAVED_UNKNOWN)
		return RULE_COMPLEX;

	/* The CFI of glibc's lazy resolver on aarch64 omits the two words that the PLT pushed. */
	if (ARCH_HAS_LINK_REGISTER && rule->return_offset == 8 && !rule->fp_offset &&
	    rule->cfa_offset < INT32_MAX - FRAME_RECORD_SIZE) {
		rule->cfa_offset += FRAME_RECORD_SIZE;
		rule->return_offset -= FRAME_RECORD_SIZE;
		rule->is_corrected = true;
	}
	return form;
}

static bool divides_or_jumps(const struct expression *expression)
{
	for (size_t i = 0; i < expression->count; i++) {
		uint8_t atom = expression->ops[i].atom;

		if (atom == DW_OP_div || atom == DW_OP_skip || atom == DW_OP_bra)
			return true;
	}
	return false;
}

/* libunwind would trap on a division that overflows, and spin in a loop. No compiler emits them. */
static bool is_safe_to_evaluate(Dwarf_Frame *row)
{
	struct expression expression;

	if (dwarf_frame_cfa(row, &expression.ops, &expression.count) != 0 ||
	    divides_or_jumps(&expression))
		return false;
	for (unsigned number = 0; number < ARCH_REG_COUNT; number++)
		if (!get_register(row, number, &expression) || divides_or_jumps(&expression))
			return false;
	return true;
}

static uint64_t end_of(Dwarf_Frame *row, uint64_t *start)
{
	Dwarf_Addr from = 0, to = 0;

	if (row)
		dwarf_frame_info(row, &from, &to, NULL);
	*start = from;
	return to;
}

static const struct known_row *find_known_row(const struct cfi *cfi,
					      const struct eh_frame_entry *entry, uint64_t address)
{
	const struct known_row *known =
		entry ? map_get_pointer(&cfi->known_rows, entry->fde) : NULL;

	while (known && (address < known->start || address >= known->end))
		known = known->next;
	return known;
}

/* A new row, or else the shortest. */
static struct known_row *room_for_row(struct cfi *cfi, const struct eh_frame_entry *entry)
{
	struct known_row *first = map_get_pointer(&cfi->known_rows, entry->fde), *shortest = first;
	size_t count = 0;

	for (struct known_row *known = first; known; known = known->next, count++)
		if (known->end - known->start < shortest->end - shortest->start)
			shortest = known;
	if (count == KNOWN_ROWS_MAX)
		return shortest;

	struct known_row *added =
		arena_copy(&cfi->rows, &(struct known_row){.next = first}, sizeof(*added));

	map_put_pointer(&cfi->known_rows, entry->fde, added);
	return added;
}

/* Most of a function is a few rows, so they are kept for their other addresses. */
static void keep_row(struct cfi *cfi, struct dso *dso, const struct eh_frame_entry *entry,
		     Dwarf_Frame *row, uint64_t address, const struct rule *rule)
{
	uint64_t start, end = end_of(row, &start), ignored;

	/* After DW_CFA_restore_state, libdw returns the start of an earlier row. */
	if (start < address) {
		autofree Dwarf_Frame *first = find_row(cfi, dso, entry, start);

		start = end_of(first, &ignored) == end ? start : address;
	}
	if (start > address || address >= end)
		return;

	struct known_row *known = room_for_row(cfi, entry);

	*known = (struct known_row){start, end, *rule, known->next};
}

static bool has_plain_cfa(Dwarf_Frame *row)
{
	struct expression cfa;

	return dwarf_frame_cfa(row, &cfa.ops, &cfa.count) == 0 && cfa.count == 1;
}

/* -fsplit-stack's __morestack has a usual frame, but its CFA is a word higher, to skip a call. */
static bool is_split_stack_frame(struct dso *dso, const struct eh_frame_entry *entry,
				 const struct rule *rule)
{
	static const uint8_t prologue[] = {0x55, 0x48, 0x89, 0xe5};
	const int32_t size = FRAME_RECORD_SIZE + sizeof(uint64_t);

	if (ARCH_HAS_LINK_REGISTER || rule->form != RULE_FP || rule->cfa_offset != size ||
	    rule->fp_offset != -size)
		return false;

	/* It may come after an endbr64. */
	struct code code = code_at_address(dso, entry->start);

	return code.after >= 8 &&
	       memcmp(code.at + (code.at[0] == 0xf3 ? 4 : 0), prologue, sizeof(prologue)) == 0;
}

bool cfi_compile(struct cfi *cfi, struct dso *dso, const struct eh_frame_entry *entry,
		 uint64_t address, struct rule *rule)
{
	const struct known_row *known = find_known_row(cfi, entry, address);

	if (known) {
		*rule = known->rule;
		ocaml_rule_correct(dso, entry, address, rule);
		return true;
	}

	autofree Dwarf_Frame *row = find_row(cfi, dso, entry, address);
	struct rule compiled = {0};

	if (!row)
		return false;
	compiled.form = compile_row(row, address, &compiled);
	if (compiled.form == RULE_COMPLEX && !is_safe_to_evaluate(row))
		return false;
	if (entry && is_split_stack_frame(dso, entry, &compiled)) {
		compiled.form = RULE_SWITCH;
		compiled.switch_kind = SWITCH_BY_FP;
	}

	/* The rule for a PLT's expression depends on the address. */
	if (entry && has_plain_cfa(row))
		keep_row(cfi, dso, entry, row, address, &compiled);
	*rule = compiled;
	if (entry)
		ocaml_rule_correct(dso, entry, address, rule);
	return true;
}

enum saved_place cfi_find_register(struct cfi *cfi, struct dso *dso, uint64_t address,
				   unsigned number, int32_t *cfa_offset)
{
	struct eh_frame_entry entry;
	bool has_entry = eh_frame_find(dso_eh_frame(dso), address, &entry);
	autofree Dwarf_Frame *row = find_row(cfi, dso, has_entry ? &entry : NULL, address);

	return row ? locate(row, number, cfa_offset) : SAVED_UNKNOWN;
}
