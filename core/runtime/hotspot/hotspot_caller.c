#include "core/runtime/hotspot/hotspot_caller.h"

bool java_is_call_stub(struct hotspot_process *process, uint64_t pc)
{
	if (unlikely(!process->call_stub_return))
		process->call_stub_return =
			target_word(&process->stepped.memory, process->at.call_stub_return);
	return pc == process->call_stub_return;
}

bool java_can_return(struct hotspot_process *process, struct trace *trace,
		     const struct java_caller *caller)
{
	const struct hotspot_site *site = hotspot_site(process, caller->pc, true);

	if (!site || caller->sp < trace->cursor.sp)
		return false;
	switch (site->blob->kind) {
	case BLOB_METHOD:
		return site->has_debug_info || is_deoptimized(site->blob, caller->pc);
	case BLOB_NATIVE_METHOD:
	case BLOB_UPCALL:
		return site->follows_call;
	case BLOB_INTERPRETER:
		return hotspot_may_be_interpreted_frame(process, trace, caller->sp, caller->fp);
	default:
		return java_is_call_stub(process, caller->pc) || is_return_barrier(site);
	}
}
