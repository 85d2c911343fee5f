#include "unwind/rules/go_rule.h"

#include "symbols/dso/go_table.h"
#include "unwind/arch/code.h"

static void compile_go(const struct go_frame *go, bool is_return, struct rule *rule)
{
	int32_t size = (int32_t)MIN(go->sp_delta, INT32_MAX / 2);

	rule->after_call = true; /* the runtime fakes calls, to preempt and to panic */
	if (go->top_frame || (go->writes_sp && is_return && size <= FRAME_RECORD_SIZE)) {
		/* systemstack and mcall run their callee on another stack, which ends here. */
		rule->form = RULE_ROOT;
	} else if (go->writes_sp) {
		rule->form = RULE_NONE;
	} else if (ARCH_HAS_LINK_REGISTER) {
		rule->form = RULE_SP;
		rule->cfa_offset = size;
		rule->return_offset = -size;
	} else {
		rule->form = RULE_SP;
		rule->cfa_offset = size + 8;
		rule->return_offset = -8;
		rule->fp_offset = size ? -FRAME_RECORD_SIZE : 0;
	}
}

bool go_rule_compile(struct dso *dso, uint64_t address, bool is_return, struct rule *rule)
{
	struct go_frame go;

	if (!go_table_frame(dso_go_table(dso), address, &go))
		return false;
	rule->into_function = (uint32_t)(address - go.start);
	compile_go(&go, is_return, rule);
	return true;
}
