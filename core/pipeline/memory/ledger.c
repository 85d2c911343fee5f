#include "core/pipeline/memory/ledger.h"

#include <sys/queue.h>

/* A shell or sudo that ran the program exits within this time of it. */
#define EXIT_DELAY SECOND

struct holding {
	LIST_ENTRY(holding) link;
	struct account *account;
	uint64_t slice, samples, weight;
	uint64_t key; /* in the ledger's `current`, if it is there */
	struct labels *labels;
	stack_handle stack;
};

struct account {
	LIST_HEAD(, holding) holdings;
	uint64_t ended_at;
};

struct account *ledger_open_account(void)
{
	return xnew(struct account);
}

void ledger_forget_numbers(struct ledger *ledger)
{
	map_free(&ledger->current);
}

struct holding *ledger_charge(struct ledger *ledger, struct account *account,
			      const struct charge *charge)
{
	uint64_t slice = charge->time - charge->time % SLICE_LENGTH;
	uint32_t labels = builder_labels(ledger->builder, &charge->labels);
	uint64_t key = pair_key(charge->stack, labels);

	if (slice != ledger->slice)
		ledger_forget_numbers(ledger);
	ledger->slice = slice;

	struct holding *holding = map_get_pointer(&ledger->current, key);

	if (!holding || holding->account != account) {
		holding = xnew(struct holding);
		*holding = (struct holding){
			.account = account,
			.slice = slice,
			.key = key,
			.labels = labels_clone(&charge->labels),
			.stack = builder_hold_stack(ledger->builder, charge->stack),
		};
		LIST_INSERT_HEAD(&account->holdings, holding, link);
		map_put_pointer(&ledger->current, key, holding);
	}
	holding->samples += charge->samples;
	holding->weight += charge->weight;
	builder_add(ledger->builder, slice, charge->stack, labels, charge->samples, charge->weight);
	return holding;
}

struct charge ledger_describe(const struct ledger *ledger, const struct holding *holding)
{
	return (struct charge){holding->slice, builder_held_stack(ledger->builder, holding->stack),
			       *holding->labels};
}

static void destroy_holding(struct ledger *ledger, struct holding *holding)
{
	if (map_get_pointer(&ledger->current, holding->key) == holding)
		map_remove(&ledger->current, holding->key);
	builder_release_stack(ledger->builder, holding->stack);
	free(holding->labels);
	free(holding);
}

/* The samples go in proportion, but the last stays while any weight does. */
static void subtract(struct ledger *ledger, struct holding *holding, uint64_t weight)
{
	double share = (double)weight / (double)holding->weight;
	uint64_t samples = weight == holding->weight
				   ? holding->samples
				   : MIN((uint64_t)(share * (double)holding->samples + 0.5),
					 holding->samples - (holding->samples > 0));

	builder_release(ledger->builder, holding->slice,
			builder_held_stack(ledger->builder, holding->stack),
			builder_labels(ledger->builder, holding->labels), samples, weight);
	holding->samples -= samples;
	holding->weight -= weight;
}

void ledger_release(struct ledger *ledger, struct holding *holding, uint64_t weight)
{
	subtract(ledger, holding, weight);
	if (holding->weight)
		return;
	LIST_REMOVE(holding, link);
	destroy_holding(ledger, holding);
}

static void destroy_account(struct ledger *ledger, struct account *account)
{
	for (struct holding *holding = LIST_FIRST(&account->holdings), *next; holding;
	     holding = next) {
		next = LIST_NEXT(holding, link);
		if (!ledger->is_closed)
			subtract(ledger, holding, holding->weight);
		destroy_holding(ledger, holding);
	}
	free(account);
}

void ledger_end_account(struct ledger *ledger, struct account *account, uint64_t time)
{
	account->ended_at = time;
	if (ledger->is_closed || LIST_EMPTY(&account->holdings))
		destroy_account(ledger, account);
	else
		vec_push(&ledger->ended, account);
}

static bool any_process_runs(const struct tasks *tasks)
{
	map_each(slot, &tasks->by_pid)
		if (((const struct process *)slot->pointer)->running)
			return true;
	return false;
}

void ledger_tick(struct ledger *ledger, uint64_t time)
{
	while (ledger->ended.count && ledger->ended.items[0]->ended_at + EXIT_DELAY < time &&
	       any_process_runs(ledger->tasks)) {
		destroy_account(ledger, ledger->ended.items[0]);
		vec_remove_first(&ledger->ended);
	}
}

void ledger_release_ended(struct ledger *ledger)
{
	vec_each(account, &ledger->ended)
		destroy_account(ledger, *account);
	vec_free(&ledger->ended);
}

bool ledger_close(struct ledger *ledger, bool target_exited)
{
	bool keeps_some = target_exited && ledger->ended.count;

	ledger->is_closed = target_exited;
	ledger_release_ended(ledger);
	ledger->is_closed = true;
	ledger_forget_numbers(ledger);
	return keeps_some;
}
