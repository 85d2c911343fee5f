#include "unwind/join/outer_stack.h"

#include "core/base/clock.h"
#include "core/base/vec.h"

#define PAGES_MAX 4096

/* A reading may begin this long before its sample's time. */
#define READING_LEAD (20 * MILLISECOND)

struct stored_page {
	uint64_t period;
	uint32_t uses;
	uint8_t bytes[STACK_PAGE];
};

/* Frees the pages of earlier periods, and those that were used `uses` times, if that is not 0. */
static void evict(struct page_store *store, uint32_t uses)
{
	struct map kept = {0};

	map_each(slot, &store->by_fingerprint) {
		struct stored_page *page = slot->pointer;

		if (page->period < store->period || (uses && page->uses == uses))
			free(page);
		else
			map_put_pointer(&kept, slot->key, page);
	}
	map_free(&store->by_fingerprint);
	store->by_fingerprint = kept;
}

void page_store_add(struct page_store *store, const struct stack_page *page)
{
	/* Pages that change at every sample must not keep out the rest. */
	if (store->by_fingerprint.count >= PAGES_MAX && store->evicted_at != store->time) {
		store->evicted_at = store->time;
		evict(store, 1);
	}
	if (store->by_fingerprint.count >= PAGES_MAX ||
	    map_get(&store->by_fingerprint, page->fingerprint))
		return;

	struct stored_page *stored = xmalloc(sizeof(*stored));

	stored->period = page->period;
	stored->uses = 0;
	memcpy(stored->bytes, page->words, STACK_PAGE);
	map_put_pointer(&store->by_fingerprint, page->fingerprint, stored);
}

void page_store_advance(struct page_store *store, uint64_t time)
{
	uint64_t period = stack_page_period(time - MIN(time, READING_LEAD));

	store->time = time;
	if (likely(period <= store->period))
		return;
	store->period = period;
	evict(store, 0);
}

void page_store_free(struct page_store *store)
{
	store->period = UINT64_MAX;
	evict(store, 0);
}

/* The page of the stack pointer begins with frames that have returned. */
static uint64_t usable_start(const struct outer_stack *stack, uint64_t address)
{
	uint64_t start = address - address % STACK_PAGE;

	return stack->copy.base - start < STACK_PAGE ? stack->copy.base : start;
}

static struct stored_page *page_at(const struct outer_stack *stack, uint64_t address)
{
	const struct reading *reading = stack->reading;
	uint64_t number = (address - reading->first_page) / STACK_PAGE;

	if (number >= reading->page_count || address < usable_start(stack, address))
		return NULL;
	return map_get_pointer(&stack->store->by_fingerprint, reading_pages(reading)[number]);
}

static bool move_to_span(struct outer_stack *stack, uint64_t address)
{
	const void *end = reading_pages(stack->reading);

	for (const struct stack_span *span = reading_spans(stack->reading);
	     (const void *)span < end; span = stack_span_next(span)) {
		struct stack_view view = {span->address, (const uint8_t *)(span + 1), span->size,
					  stack->view.move};

		if (stack_holds(&view, address)) {
			stack->view = view;
			stack->own_frames = stack->own_frames ?: stack->trace->count;
			return true;
		}
	}
	return false;
}

static bool move_view(struct stack_view *view, uint64_t address)
{
	struct outer_stack *stack = container_of(view, struct outer_stack, view);

	if (stack_holds(&stack->copy, address)) {
		*view = (struct stack_view){stack->copy.base, stack->copy.bytes, stack->copy.size,
					    view->move};
		return true;
	}

	uint32_t switches = stack->trace->switches.count;

	if (stack->wanted_count < WALK_OTHER_WORDS)
		stack->wanted[stack->wanted_count++] = (struct wanted_word){address, switches};
	if (stack->reading && move_to_span(stack, address))
		return true;

	struct stored_page *page = stack->reading ? page_at(stack, address) : NULL;

	if (!page) {
		stack->missed = address;
		return false;
	}

	uint64_t base = usable_start(stack, address);

	*view = (struct stack_view){base, page->bytes + base % STACK_PAGE,
				    STACK_PAGE - base % STACK_PAGE, view->move};
	page->uses++;
	stack->own_frames = stack->own_frames ?: stack->trace->count;
	return stack_holds(view, address);
}

void outer_stack_init(struct outer_stack *stack, const struct unwind_sample *sample,
		      struct page_store *store, const struct trace *trace,
		      struct wanted_word *wanted)
{
	struct stack_view copy = {sample->regs->value[ARCH_SP], sample->stack, sample->stack_size,
				  move_view};

	*stack = (struct outer_stack){copy, copy, sample->reading, store, trace, .wanted = wanted};
}
