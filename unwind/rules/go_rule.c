#include "unwind/rules/go_rule.h"

#include "symbols/dso/go_table.h"
#include "unwind/rules/call_check.h"

/* The functions that write the stack pointer. Their wrappers have the same names, and do not. */
static const struct {
	const char *name;
	enum switch_kind kind;
} switches[] = {
	{"runtime.systemstack", SWITCH_GO_SYSTEM}, {"runtime.asmcgocall", SWITCH_GO_SYSTEM},
	{"runtime.morestack", SWITCH_GO_GROWTH},   {"runtime.cgocallback", SWITCH_GO_CALLBACK},
	{"runtime.nanotime1", SWITCH_GO_VDSO},	   {"runtime.walltime", SWITCH_GO_VDSO},
	{"runtime.vgetrandom1", SWITCH_GO_VDSO},   {"time.now", SWITCH_GO_VDSO},
	{"runtime.mcall", SWITCH_GO_SCHEDULER},	   {"gogo", SWITCH_GO_SCHEDULER},
};

static enum switch_kind switch_of(const struct go_frame *go)
{
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (same_text(go->name, switches[i].name))
			return switches[i].kind;
	return SWITCH_GO_UNKNOWN;
}

static enum switch_kind role_of(const struct go_frame *go)
{
	if (same_text(go->name, "runtime.systemstack_switch"))
		return SWITCH_GO_MARK;
	if (same_text(go->name, "runtime.goschedImpl") ||
	    same_text(go->name, "runtime.preemptPark"))
		return SWITCH_GO_YIELDS;
	return SWITCH_NONE;
}

/* Called on the system stack, asmcgocall only aligns it: it ends with "mov n(%rsp), %rsi; mov". */
static bool restores_sp_from_slot(const struct code *code, int16_t *slot)
{
	static const uint8_t from_top[] = {0x48, 0x8b, 0x34, 0x24, 0x48, 0x89, 0xf4};
	static const uint8_t from_slot[] = {0x48, 0x8b, 0x74, 0x24};

	if (ARCH_HAS_LINK_REGISTER || code->after < sizeof(from_top) + 1)
		return false;
	if (memcmp(code->at, from_top, sizeof(from_top)) == 0)
		return true;
	*slot = code->at[4];
	return memcmp(code->at, from_slot, 4) == 0 && memcmp(code->at + 5, from_top + 4, 3) == 0;
}

/* Whether the call that ends here only saves the goroutine's state, before the switch. */
static bool follows_save(struct dso *dso, const struct code *code)
{
	struct go_frame callee;
	uint64_t target;

	return arch_follows_call(code, &target) &&
	       go_table_frame(dso_go_table(dso), target, &callee) &&
	       same_text(callee.name, "gosave_systemstack_switch");
}

static void compile_switch(struct dso *dso, const struct go_frame *go, uint64_t address,
			   bool is_return, struct rule *rule)
{
	struct code next = code_at_address(dso, address + 1);
	enum switch_kind kind = switch_of(go);
	bool has_frame = go->sp_delta > FRAME_RECORD_SIZE;

	if ((!is_return && ARCH_HAS_LINK_REGISTER) ||
	    (kind == SWITCH_GO_UNKNOWN && (!is_return || has_frame))) {
		*rule = (struct rule){.form = RULE_NONE};
		return;
	}
	if (is_return && follows_save(dso, &next))
		return;
	if (is_return && kind == SWITCH_GO_SYSTEM &&
	    restores_sp_from_slot(&next, &rule->slot_offset))
		kind = SWITCH_GO_ALIGNED;
	rule->form = RULE_SWITCH;
	rule->switch_kind = kind;
}

bool go_rule_compile(struct dso *dso, uint64_t address, bool is_return, struct rule *rule)
{
	struct go_frame go;

	if (!go_table_frame(dso_go_table(dso), address, &go))
		return false;

	int32_t size = (int32_t)MIN(go.sp_delta, INT32_MAX / 2);

	rule->form = RULE_SP;
	if (ARCH_HAS_LINK_REGISTER) {
		rule->cfa_offset = size;
		rule->return_offset = -size;
	} else {
		rule->cfa_offset = size + 8;
		rule->return_offset = -8;
		rule->fp_offset = size ? -FRAME_RECORD_SIZE : 0;
	}
	if (go.top_frame)
		rule->form = RULE_ROOT;
	else if (go.writes_sp)
		compile_switch(dso, &go, address, is_return, rule);
	else
		rule->switch_kind = role_of(&go);
	rule->into_function = (uint32_t)(address - go.start);
	rule->after_call = true; /* the runtime fakes calls, to preempt and to panic */
	return true;
}
