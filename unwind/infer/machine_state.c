#include "unwind/infer/machine_state.h"

static const struct value unknown = {.base = BASE_UNKNOWN};

void machine_init(struct machine_state *state)
{
	for (unsigned reg = 0; reg <= NO_REGISTER; reg++)
		state->regs[reg] = value_of_register(reg);
	state->next_base = BASE_FIRST_REALIGNED;
	state->store_count = 0;
	state->has_exported_sp = false;
}

static struct value plus(struct value value, int64_t addend)
{
	int32_t *last = &value.offsets[value.loads];

	return value.base == BASE_UNKNOWN || __builtin_add_overflow(*last, addend, last) ? unknown
											 : value;
}

bool value_distance(const struct value *a, const struct value *b, int32_t *distance)
{
	return a->base != BASE_UNKNOWN && a->base == b->base && a->loads == b->loads &&
	       memcmp(a->offsets, b->offsets, a->loads * sizeof(*a->offsets)) == 0 &&
	       !__builtin_sub_overflow(a->offsets[a->loads], b->offsets[a->loads], distance);
}

bool value_source(const struct value *value, struct value *address)
{
	if (!value->loads || value->offsets[value->loads])
		return false;
	*address = *value;
	address->loads--;
	return true;
}

static struct stored_value *find_store(struct machine_state *state, const struct value *address)
{
	for (unsigned i = 0; i < state->store_count; i++)
		if (value_equals(&state->stores[i].address, address))
			return &state->stores[i];
	return NULL;
}

static struct value load(struct machine_state *state, struct value address)
{
	const struct stored_value *stored = find_store(state, &address);

	if (stored)
		return stored->value;
	if (address.base == BASE_UNKNOWN || address.base == BASE_ZERO || address.loads == LOADS_MAX)
		return unknown;
	address.loads++;
	return address;
}

static bool is_on_stack(const struct machine_state *state, const struct effect *effect)
{
	int32_t distance;

	return effect->base == ARCH_FP || state->regs[effect->base].base == ARCH_SP ||
	       value_distance(&state->regs[effect->base], &state->regs[ARCH_SP], &distance);
}

/*
 * Most stores are of data, which no return depends on. A push may be of a return address, and after
 * a tail call, a register that was restored from the stack is saved again.
 */
static bool is_worth_keeping(const struct effect *effect, const struct value *value)
{
	bool is_from_stack = value->base == ARCH_SP || value->base == ARCH_FP;

	return (value->base < BASE_UNKNOWN && !value->loads) || effect->reg == ARCH_RETURN_COLUMN ||
	       (is_from_stack && ARCH_CALLEE_SAVED >> effect->reg & 1) ||
	       (effect->base == ARCH_SP && effect->offset < 0);
}

static void store(struct machine_state *state, const struct effect *effect)
{
	struct value address = plus(state->regs[effect->base], effect->offset);
	const struct value *value = &state->regs[effect->reg];
	struct stored_value *stored = find_store(state, &address);

	if (!is_on_stack(state, effect)) {
		state->has_exported_sp |= value_equals(value, &state->regs[ARCH_SP]);
		if (!stored)
			return;
	}
	if (!stored && state->store_count < STORES_MAX && is_worth_keeping(effect, value))
		stored = &state->stores[state->store_count++];
	if (stored)
		*stored = (struct stored_value){address, *value};
}

static void set_register(struct machine_state *state, unsigned reg, struct value value)
{
	if (reg == ARCH_SP && value.base == BASE_UNKNOWN && state->next_base < UINT16_MAX)
		value.base = state->next_base++;
	if (reg != NO_REGISTER)
		state->regs[reg] = value;
}

void machine_clobber(struct machine_state *state, unsigned reg)
{
	set_register(state, reg, unknown);
}

static struct value result_of(struct machine_state *state, const struct effect *effect)
{
	const struct value *base = &state->regs[effect->base], *index = &state->regs[effect->index];

	switch ((enum effect_kind)effect->kind) {
	case EFFECT_CONSTANT:
		return (struct value){.base = BASE_ZERO, .offsets = {effect->offset}};
	case EFFECT_ADD:
		return plus(*base, effect->offset);
	case EFFECT_ADD_REGISTER:
		return index->base == BASE_ZERO
			       ? plus(*base, (int64_t)index->offsets[0] * effect->offset)
			       : unknown;
	case EFFECT_LOAD:
		return load(state, plus(*base, effect->offset));
	default:
		return unknown;
	}
}

void machine_apply(struct machine_state *state, const struct effects *effects)
{
	for (const struct effect *effect = effects->list; effect < effects->list + effects->count;
	     effect++) {
		if (effect->kind == EFFECT_STORE)
			store(state, effect);
		else if (effect->reg != NO_REGISTER)
			set_register(state, effect->reg, result_of(state, effect));
	}
}

void machine_return(struct machine_state *state)
{
	state->regs[ARCH_PC] = ARCH_HAS_LINK_REGISTER ? state->regs[ARCH_RETURN_COLUMN]
						      : load(state, state->regs[ARCH_SP]);
	set_register(state, ARCH_SP, plus(state->regs[ARCH_SP], RETURN_ADDRESS_SIZE));
}
