#include "unwind/walk/libunwind.h"

#include <libunwind.h>

#include "symbols/dso/eh_frame.h"
#include "unwind/rules/call_check.h"
#include "unwind/walk/frame_registers.h"
#include "unwind/walk/stack_switch.h"

#define WORD sizeof(uint64_t)

/* A file's DWARF expressions can loop forever, but each operation is a read, so limit those. */
#define READS_PER_STEP 200000

/* The fake address of the search table that we build. No process has memory there. */
#define TABLE_ADDRESS (UINT64_C(1) << 62)

/* Exported, but in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *context);

struct libunwind {
	unw_addr_space_t space;
	uint64_t version; /* of the address map that libunwind's cache is valid for */

	unw_cursor_t cursor;
	uint32_t first, next; /* the frame that the cursor began at, and the one it is at, or 0 */
	struct cursor start;  /* in the first */

	/* For the current step. */
	struct trace *trace;
	const struct trace_frame *frame;
	struct eh_frame_row table;
	uint32_t reads;
	uint64_t missed; /* an address that could not be read, or 0 */
};

static bool find_entry(const struct trace_frame *frame, uint64_t *bias,
		       struct eh_frame_entry *entry)
{
	uint64_t address;

	if (!dso_offset_to_address(frame->dso, frame->offset, &address))
		return false;
	*bias = frame->pc - address - (frame->is_return && frame->form != RULE_SIGNAL);
	return !entry || eh_frame_find(dso_eh_frame(frame->dso), address, entry);
}

/* Builds a search table of one row, which also works for files that have no .eh_frame_hdr. */
static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *context)
{
	struct libunwind *self = context;
	struct eh_frame_entry entry;
	uint64_t bias;

	/* On UNW_ENOINFO libunwind would guess the frame, so return another error. */
	if (!find_entry(self->frame, &bias, &entry))
		return -UNW_EINVAL;

	unw_dyn_info_t table = {
		.start_ip = ip,
		.end_ip = ip + 1,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = {.segbase = ip, .table_data = TABLE_ADDRESS, .table_len = 1},
	};

	self->table = (struct eh_frame_row){.fde = (int32_t)(entry.fde + bias - ip)};
	if (search_unwind_table(space, ip, &table, info, need_unwind_info, context) < 0)
		return -UNW_EINVAL;
	return 0;
}

/* The copy starts at sp. A slot just below has been popped, back into its register. */
static bool read_popped(struct libunwind *self, uint64_t address, uint64_t *value)
{
	const struct trace_frame *leaf = self->trace->frames;
	int32_t offset;

	if (self->trace->regs->value[ARCH_SP] - address > ARCH_RED_ZONE || !leaf->cfa)
		return false;
	for (unsigned number = 0; number < ARCH_REG_COUNT; number++)
		if (rule_find_register(leaf->dso, leaf->offset, number, &offset) ==
			    SAVED_ON_STACK &&
		    leaf->cfa + (uint64_t)offset == address)
			return register_in_sample(self->trace, number, value);
	return false;
}

static bool read_file(const struct trace_frame *frame, uint64_t address, uint64_t *value)
{
	uint64_t bias;

	if (!find_entry(frame, &bias, NULL))
		return false;

	struct code code = code_at_address(frame->dso, address - bias);
	const struct eh_frame *tables = dso_eh_frame(frame->dso);
	uint64_t into_tables = tables ? address - bias - tables->address : 0;

	/* In the files that perf inject makes, .eh_frame is in no segment. */
	if (!code.at && tables && into_tables < tables->size)
		code = (struct code){.at = tables->bytes + into_tables,
				     .after = tables->size - into_tables};
	if (!code.at)
		return false;
	*value = 0;
	memcpy(value, code.at, MIN(code.after, WORD));
	return true;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
		      void *context)
{
	struct libunwind *self = context;
	struct stack_view *stack = self->trace->stack;

	(void)space;
	if (write || ++self->reads > READS_PER_STEP)
		return -UNW_EINVAL;
	if (address == TABLE_ADDRESS) {
		memcpy(value, &self->table, WORD);
		return 0;
	}
	if ((!stack_holds(stack, address) && read_file(self->frame, address, value)) ||
	    stack_read(stack, address, value) || read_popped(self, address, value))
		return 0;
	self->missed = address ?: 1;
	return -UNW_EINVAL;
}

/* libunwind numbers the registers as DWARF does. */
static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
		      void *context)
{
	struct libunwind *self = context;
	const struct cursor *start = &self->start;

	(void)space;
	if (write || number < 0 || number >= ARCH_REG_COUNT)
		return -UNW_EBADREG;
	if (number == ARCH_PC) /* a new cursor does not subtract 1 from a return address */
		*value = start->pc - start->is_return;
	else if (number == ARCH_SP)
		*value = start->sp;
	else if (number == ARCH_FP && !start->fp_unknown)
		*value = start->fp;
	else if (!register_in_frame(self->trace, self->first, (unsigned)number, value))
		return -UNW_EBADREG;
	return 0;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *context)
{
	(void)space, (void)address, (void)context;
	return -UNW_ENOINFO;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
	(void)space, (void)info, (void)context;
}

static int no_float_registers(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value,
			      int write, void *context)
{
	(void)space, (void)number, (void)value, (void)write, (void)context;
	return -UNW_EBADREG;
}

struct libunwind *libunwind_create(void)
{
	struct libunwind *self = xnew(struct libunwind);
	unw_accessors_t accessors = {.find_proc_info = find_proc_info,
				     .put_unwind_info = put_unwind_info,
				     .get_dyn_info_list_addr = no_dynamic_info,
				     .access_mem = access_mem,
				     .access_reg = access_reg,
				     .access_fpreg = no_float_registers};

	self->space = unw_create_addr_space(&accessors, 0);
	if (self->space)
		unw_set_caching_policy(self->space, UNW_CACHE_GLOBAL);
	return self;
}

void libunwind_destroy(struct libunwind *libunwind)
{
	if (libunwind->space)
		unw_destroy_addr_space(libunwind->space);
	free(libunwind);
}

void libunwind_begin(struct libunwind *libunwind)
{
	libunwind->next = 0;
}

bool libunwind_covers(const struct cursor *cursor, const struct rule *rule,
		      const struct trace_frame *frame)
{
	bool lacks_link = rule->form < RULE_SIGNAL && !rule->return_offset && !cursor->link;
	struct eh_frame_entry entry;
	uint64_t bias;

	if (rule->is_corrected || cursor->sp_is_floor || lacks_link)
		return false;
	return (frame->form <= RULE_COMPLEX || frame->form == RULE_ROOT) &&
	       find_entry(frame, &bias, &entry);
}

static bool place_cursor(struct libunwind *self, uint32_t position)
{
	uint64_t version = address_map_version(self->trace->map);

	if (position && position == self->next)
		return true;

	/* libunwind's cache is keyed by address alone. */
	if (version != self->version)
		unw_flush_cache(self->space, 0, 0);
	self->version = version;
	self->first = position;
	self->start = self->trace->cursor;
	return unw_init_remote(&self->cursor, self->space, self) == 0;
}

enum stack_status libunwind_step(struct trace *trace, struct trace_frame *frame)
{
	struct libunwind *self = trace->libunwind;
	struct cursor *cursor = &trace->cursor;
	unw_word_t pc, sp, fp = 0;

	self->trace = trace;
	self->frame = frame;
	self->reads = 0;
	self->missed = 0;
	if (!self->space || cursor->sp_is_floor || !place_cursor(self, trace->count - 1))
		return STACK_NO_UNWIND_INFO;

	int result = unw_step(&self->cursor);

	bool may_switch = frame->form == RULE_COMPLEX;

	if (result < 0 && self->missed && may_switch)
		switch_note_if_far(trace, self->missed);
	if (result < 0)
		return self->missed ? STACK_COPY_ENDED : STACK_NO_UNWIND_INFO;
	if (result == 0 && frame->form == RULE_ROOT)
		return STACK_WHOLE;
	if (unw_get_reg(&self->cursor, UNW_REG_IP, &pc) < 0 ||
	    unw_get_reg(&self->cursor, UNW_REG_SP, &sp) < 0)
		return STACK_BAD_FRAME;
	if (!(may_switch && switch_note_if_far(trace, sp - WORD)) && frame->form != RULE_SIGNAL &&
	    sp < cursor->sp + cursor->is_return)
		return STACK_BAD_FRAME;
	frame->cfa = sp;

	bool fp_unknown = unw_get_reg(&self->cursor, ARCH_FP, &fp) < 0;

	cursor_return(cursor, pc, sp, fp);
	cursor->is_return = frame->form != RULE_SIGNAL;
	cursor->fp_unknown = fp_unknown;
	self->next = trace->count;
	return STEPPED;
}
