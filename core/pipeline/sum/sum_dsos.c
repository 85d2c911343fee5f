#include "core/pipeline/sum/sum_dsos.h"

#include "symbols/kernel/kallsyms.h"

void sum_dsos_free(struct sum_dsos *dsos)
{
	map_each(slot, &dsos->files)
		dso_unref(slot->pointer);
	map_free(&dsos->files);
	vec_each(kernel, &dsos->kernels)
		dso_unref(*kernel);
	vec_free(&dsos->kernels);
}

static struct dso *share_file(struct sum_dsos *dsos, struct dso *own)
{
	const struct dso_identity *identity = dso_identity(own);
	uint64_t key = hash_bytes(hash_text(identity->missing, identity->path),
				  identity->build_id.bytes, identity->build_id.size);

	if (!map_get(&dsos->files, key))
		map_put_pointer(&dsos->files, key, dso_ref(own));
	return map_get_pointer(&dsos->files, key);
}

/* A kernel moves at each boot, so another serves only for an address that it names alike. */
static struct dso *share_kernel(struct sum_dsos *dsos, struct dso *own, uint64_t address,
				struct notices *notices)
{
	struct symbol wanted = kernel_function_at(dso_kernel(own), address, notices);

	vec_each(kernel, &dsos->kernels) {
		struct symbol found = kernel_function_at(dso_kernel(*kernel), address, notices);

		if (found.start == wanted.start && same_text(found.name, wanted.name) &&
		    same_text(found.module, wanted.module))
			return *kernel;
	}
	vec_push(&dsos->kernels, dso_ref(own));
	return own;
}

static struct dso *share(struct sum_dsos *dsos, const struct batch_stack *stack,
			 struct notices *notices)
{
	if (dso_kernel(stack->dso))
		return share_kernel(dsos, stack->dso, stack->offset, notices);
	return dso_identity(stack->dso)->kind == DSO_JIT ? stack->dso
							 : share_file(dsos, stack->dso);
}

void sum_dsos_share(struct sum_dsos *dsos, struct batch *batch, struct notices *notices)
{
	cleanup(map_free) struct map chosen = {0}, listed = {0};
	autovec typeof(batch->dsos) replaced = batch->dsos;

	batch->dsos = (typeof(batch->dsos)){0};
	vec_each(stack, &batch->stacks) {
		struct dso *own = stack->dso;

		if (!own)
			continue;

		uint64_t key = hash_combine((uintptr_t)own, dso_kernel(own) ? stack->offset : 0);

		if (!map_get(&chosen, key))
			map_put_pointer(&chosen, key, share(dsos, stack, notices));
		stack->dso = map_get_pointer(&chosen, key);
		if (!map_get(&listed, (uintptr_t)stack->dso))
			vec_push(&batch->dsos, dso_ref(stack->dso));
		map_put(&listed, (uintptr_t)stack->dso, true);
	}
	vec_each(dso, &replaced)
		dso_unref(*dso);
}
