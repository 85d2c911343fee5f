#include "core/format/text/perf_script_head.h"

#include <ctype.h>

#include "core/format/text/text_samples.h"

/* perf's widths, with the blank before each. */
#define TID_WIDTH 6
#define SECONDS_WIDTH 6
#define PERIOD_WIDTH 11

#define FRACTION_DIGITS_MIN 3
#define FRACTION_DIGITS_MAX 9

/* A thread's name has 15 bytes, and up to 7 words follow it before the event. */
#define LEADING_WORDS_MAX 16

struct head_word {
	const char *text;
	size_t length; /* 0 at the end of the line */
	size_t width;  /* with the blanks before it */
};

/* The words that are not yet known to be fields. What is left at the end is the thread's name. */
struct leading_words {
	struct head_word items[LEADING_WORDS_MAX];
	size_t count;
};

static struct head_word word_at(const char *text)
{
	size_t blanks = strspn(text, BLANKS), length = strcspn(text + blanks, BLANKS);

	return (struct head_word){text + blanks, length, blanks + length};
}

static struct head_word word_after(struct head_word word)
{
	return word_at(word.text + word.length);
}

static bool has_only(struct head_word word, const char *characters)
{
	return word.length && strspn(word.text, characters) == word.length;
}

static bool is_time(struct head_word word)
{
	size_t whole = strspn(word.text, DIGITS);

	if (!whole || word.text[whole] != '.')
		return false;

	size_t fraction = strspn(word.text + whole + 1, DIGITS);

	return fraction >= FRACTION_DIGITS_MIN && fraction <= FRACTION_DIGITS_MAX &&
	       word.length == whole + fraction + strlen(".:") && word.text[word.length - 1] == ':';
}

static bool is_event(struct head_word word)
{
	return word.length > 1 && word.text[word.length - 1] == ':' &&
	       (isalpha((unsigned char)*word.text) ||
		strchr(word.text, ':') < word.text + word.length - 1);
}

static bool is_cpu(struct head_word word)
{
	return word.length > 2 && *word.text == '[' && word.text[word.length - 1] == ']' &&
	       strspn(word.text + 1, "-" DIGITS) == word.length - 2;
}

static bool is_ids(struct head_word word)
{
	return has_only(word, "-/" DIGITS) && isdigit((unsigned char)word.text[word.length - 1]);
}

static bool is_wide_address(struct head_word word)
{
	return word.width >= ADDRESS_WIDTH && word.length < ADDRESS_WIDTH &&
	       has_only(word, HEX_DIGITS);
}

static bool has_time(struct head_word word)
{
	for (size_t i = 0; i < LEADING_WORDS_MAX && !is_time(word); i++)
		word = word_after(word);
	return is_time(word);
}

static uint64_t parse_time(const char *text)
{
	uint64_t seconds, fraction;
	const char *point = read_decimal(text, &seconds), *end = read_decimal(point + 1, &fraction);

	for (ptrdiff_t digits = end - point - 1; digits < FRACTION_DIGITS_MAX; digits++)
		fraction *= 10;
	return seconds < UINT64_MAX / SECOND ? seconds * SECOND + fraction : UINT64_MAX;
}

static uint32_t parse_id(const char *text)
{
	uint64_t id = strtoull(text, NULL, 10);

	return id <= INT32_MAX ? (uint32_t)id : 0;
}

/* The last word, or with `back`, one before it. It is empty if there is none. */
static struct head_word last_word(const struct leading_words *words, size_t back)
{
	return back < words->count ? words->items[words->count - 1 - back] : word_at("");
}

static void take_period(struct leading_words *words, struct perf_script_head *head)
{
	struct head_word word = last_word(words, 0), before = last_word(words, 1);

	head->has_period = has_only(word, DIGITS) && (word.width >= PERIOD_WIDTH || is_cpu(before));
	if (head->has_period) {
		read_decimal(word.text, &head->period);
		words->count--;
	}
}

/* Drops the fields "tod", which is a date and a time of day, and "misc", which is a few letters. */
static void drop_unused_fields(struct leading_words *words)
{
	struct head_word word = last_word(words, 0);

	if (has_only(word, ":." DIGITS) && memchr(word.text, ':', word.length) &&
	    has_only(last_word(words, 1), "-" DIGITS))
		words->count -= 2;
	word = last_word(words, 1);
	if (has_only(last_word(words, 0), "KUHGgMECSp") &&
	    (is_cpu(word) || (is_ids(word) && word.width >= TID_WIDTH)))
		words->count--;
}

/* If the line has perf's padding, a number that lacks it is the end of a name, as in "pool 2". */
static void take_task(struct leading_words *words, bool is_padded, struct perf_script_head *head)
{
	drop_unused_fields(words);

	struct head_word word = last_word(words, 0);

	if (is_cpu(word)) {
		head->cpu = word.text[1] == '-' ? -1 : (int32_t)parse_id(word.text + 1);
		is_padded = false;
		words->count--;
		word = last_word(words, 0);
	}

	const char *slash = is_ids(word) ? memchr(word.text, '/', word.length) : NULL;

	if (!is_ids(word) || (is_padded && !slash && words->count > 1 && word.width < TID_WIDTH &&
			      word.width == word.length + 1))
		return;
	words->count--;
	head->has_tid = true;
	head->has_pid = slash;
	head->pid = parse_id(word.text);
	head->tid = slash ? parse_id(slash + 1) : head->pid;
}

/* A frame follows the event at once, or a payload if it has perf's padding and a library. */
static void find_frame(struct head_word first, struct perf_script_head *head)
{
	bool has_path = ends_with(first.text, ")");
	bool starts_with_address =
		is_wide_address(first) || (has_path && frame_has_address(first.text));

	head->frame = starts_with_address ? first.text : NULL;
	head->has_payload = first.length && !starts_with_address;

	/* The fields "addr", "data_src" and "weight" come first, and look the same. */
	for (struct head_word word = first; word.length; word = word_after(word))
		if ((starts_with_address || has_path) && is_wide_address(word))
			head->frame = word.text;
}

/* The last word of the first `length` characters, which do not end in a blank. */
static struct head_word word_before(const char *line, size_t length)
{
	while (length && !is_blank(line[length - 1]))
		length--;
	return word_at(line + trimmed_length(line, length));
}

static bool is_page_size(struct head_word word)
{
	size_t digits = strspn(word.text, DIGITS);

	return same_text(word.text, "N/A") ||
	       (digits && word.length == digits + 1 && strchr("KMG", word.text[digits]));
}

/* The field "phys_addr" follows a symbol or a library, or a call chain on a line of its own. */
static bool is_physical_address(const char *line, struct head_word word)
{
	size_t start = (size_t)(word.text - line), end = trimmed_length(line, start);
	struct head_word before = word_before(line, end);

	if (word.width != ADDRESS_WIDTH - 1 || word.width < word.length + 2 ||
	    !has_only(word, HEX_DIGITS))
		return false;
	return !end || line[end - 1] == ')' || strstr(before.text, "+0x");
}

static void cut_at(char *line, const char *place)
{
	line[trimmed_length(line, (size_t)(place - line))] = '\0';
}

void perf_script_cut_last_fields(char *line)
{
	static const char *const starts[] = {" ABI:", " ilen: ", " insn: "};
	const char *branch = strstr(line, "/-/-/");

	if (branch)
		cut_at(line, word_before(line, (size_t)(branch - line)).text);
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strstr(line, starts[i]))
			cut_at(line, strstr(line, starts[i]));

	struct head_word last = word_before(line, strlen(line));

	/* Of the data and of the code. */
	for (int i = 0; i < 2 && last.text > line && is_page_size(last); i++) {
		cut_at(line, last.text);
		last = word_before(line, strlen(line));
	}
	if (is_physical_address(line, last))
		cut_at(line, last.text);
}

/* Takes "EVENT:" if it is there, and returns the next word. */
static struct head_word take_event(const char *line, struct head_word word,
				   struct perf_script_head *head)
{
	if (!is_event(word))
		return word;
	head->event = (struct line_part){(size_t)(word.text - line), word.length - 1};
	return word_after(word);
}

static void parse_timed(const char *line, struct leading_words *words, struct head_word time,
			struct perf_script_head *head)
{
	size_t digits = strspn(time.text, DIGITS), blanks = time.width - time.length;
	struct head_word word = word_after(time), next = word_after(word);

	head->evidence = HEAD_HAS_TIME;
	head->time = parse_time(time.text);
	take_task(words, blanks > 1 && blanks + digits == SECONDS_WIDTH, head);
	head->has_period = has_only(word, DIGITS) &&
			   (is_event(next) || (!is_wide_address(word) &&
					       (!next.length || has_only(next, HEX_DIGITS))));
	if (head->has_period) {
		read_decimal(word.text, &head->period);
		word = next;
	}
	find_frame(take_event(line, word, head), head);
}

/* A name may have a word that ends in a colon, so an event that follows a number is preferred. */
static size_t find_event(const struct leading_words *words)
{
	size_t found = words->count;

	for (size_t i = 0; i < words->count; i++) {
		if (!is_event(words->items[i]))
			continue;
		if (i && (is_ids(words->items[i - 1]) || is_cpu(words->items[i - 1])))
			return i;
		if (i + 1 == words->count)
			found = i;
	}
	return found;
}

static void parse_untimed(const char *line, struct leading_words *words, struct head_word rest,
			  struct perf_script_head *head)
{
	size_t position = find_event(words);

	if (position < words->count) {
		head->evidence = HEAD_HAS_EVENT;
		rest = take_event(line, words->items[position], head);
		words->count = position;
	}
	take_period(words, head);
	take_task(words, true, head);
	find_frame(rest, head);
}

struct perf_script_head perf_script_parse_head(const char *line)
{
	struct perf_script_head head = {.cpu = -1};
	struct leading_words words = {0};
	struct head_word word = word_at(line);

	/* No blank precedes the first field. */
	word.width += word.width < ADDRESS_WIDTH - 1;
	for (; word.length && words.count < LEADING_WORDS_MAX; word = word_after(word)) {
		/* In indented text, a name such as "dd" looks like an address. */
		if (is_time(word) || (is_wide_address(word) && !has_time(word)))
			break;
		words.items[words.count++] = word;
	}
	if (is_time(word))
		parse_timed(line, &words, word, &head);
	else
		parse_untimed(line, &words, word, &head);
	if (words.count) {
		const char *start = words.items[0].text;
		struct head_word last = last_word(&words, 0);

		head.comm = (struct line_part){(size_t)(start - line),
					       (size_t)(last.text - start) + last.length};
	}
	return head;
}
