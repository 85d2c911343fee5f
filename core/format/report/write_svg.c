/*
 * A flame graph in one file, with the root on top. It is complete without its script, which review
 * tools strip. Positions are percentages, so it fits any width. Names appear only as element text.
 */
#include <math.h>

#include "core/base/hash.h"
#include "core/format/report/changes.h"

#define WIDTH 1200
#define ROW_HEIGHT 17
#define HEADING_HEIGHT 96

#define CHARACTER_WIDTH 7.3 /* the script has the same constant */

/* Browsers slow down badly past this many frames, so the narrowest are left out. */
#define FRAMES_MAX 12000
#define FRAME_PERCENT_MIN 0.01

static const char style[] =
	"text{font:12px sans-serif;fill:#111}\n"
	"#heading{font-size:16px;font-weight:bold}.note{fill:#555}\n"
	".f{cursor:pointer}.f rect{stroke:#fff;stroke-width:.3}.f:hover "
	"rect{stroke:#000;stroke-width:1}\n"
	".f text{font-family:monospace}.outer{opacity:.5}.match rect{fill:#e879f9}\n"
	"input{font:12px sans-serif;width:250px}\n";

static const char script[] =
	"'use strict';\n"
	"const page = document.documentElement, path = [];\n"
	"const byId = id => document.getElementById(id);\n"
	"const frames = [...document.querySelectorAll('.f')].map(node => {\n"
	"  const [title, box, label] = node.children;\n"
	"  const number = name => parseFloat(box.getAttribute(name));\n"
	"  const frame = {node, box, label, name: title.textContent.split('\\n')[0],\n"
	"    x: number('x'), y: number('y'), width: number('width')};\n"
	"  while (path.length && path[path.length - 1].y >= frame.y) path.pop();\n"
	"  frame.parent = path[path.length - 1];\n"
	"  path.push(frame);\n"
	"  node.onclick = () => zoom(frame);\n"
	"  node.onmouseenter = () => byId('details').textContent =\n"
	"    title.textContent.replace(/\\n/g, '   ');\n"
	"  return frame;\n"
	"});\n"
	"let zoomed = frames[0];\n"
	"function place(frame, x, width) {\n"
	"  const room = Math.floor((width * innerWidth / 100 - 6) / 7.3), name = [...frame.name];\n"
	"  frame.box.setAttribute('x', x + '%');\n"
	"  frame.box.setAttribute('width', width + '%');\n"
	"  frame.label.setAttribute('x', x + '%');\n"
	"  frame.label.textContent = name.length <= room ? frame.name :\n"
	"    room < 4 ? '' : name.slice(0, room - 2).join('') + '..';\n"
	"}\n"
	"function zoom(target) {\n"
	"  const outer = new Set(), inner = new Set([target]), scale = 100 / target.width;\n"
	"  for (let frame = target.parent; frame; frame = frame.parent) outer.add(frame);\n"
	"  for (const frame of frames) {\n"
	"    if (inner.has(frame.parent)) inner.add(frame);\n"
	"    if (inner.has(frame)) place(frame, (frame.x - target.x) * scale, frame.width * "
	"scale);\n"
	"    if (outer.has(frame)) place(frame, 0, 100);\n"
	"    frame.node.style.display = outer.has(frame) || inner.has(frame) ? '' : 'none';\n"
	"    frame.node.classList.toggle('outer', outer.has(frame));\n"
	"  }\n"
	"  zoomed = target;\n"
	"}\n"
	"function search(text) {\n"
	"  const exact = text !== text.toLowerCase(), covered = new Set();\n"
	"  let pattern = null, share = 0;\n"
	"  try { pattern = new RegExp(text, exact ? '' : 'i'); } catch (notARegExp) {}\n"
	"  for (const frame of frames) {\n"
	"    const match = Boolean(text && frame.parent && (pattern && pattern.test(frame.name) "
	"||\n"
	"      (exact ? frame.name : frame.name.toLowerCase()).includes(text)));\n"
	"    frame.node.classList.toggle('match', match);\n"
	"    if (match && !covered.has(frame.parent)) share += frame.width;\n"
	"    if (match || covered.has(frame.parent)) covered.add(frame);\n"
	"  }\n"
	"  byId('matched').textContent = text ? share.toFixed(1) + '% matched' :\n"
	"    'Click to zoom, / to search, Esc to reset';\n"
	"}\n"
	"const input = document.createElementNS('http://www.w3.org/1999/xhtml', 'input');\n"
	"input.placeholder = 'Search (regular expression)';\n"
	"input.oninput = () => search(input.value);\n"
	"byId('search').append(input);\n"
	"addEventListener('keydown', event => {\n"
	"  const find = event.key === 'f' && (event.ctrlKey || event.metaKey);\n"
	"  if (find || event.key === '/' && event.target !== input) {\n"
	"    event.preventDefault();\n"
	"    input.focus();\n"
	"  } else if (event.key === 'Escape') {\n"
	"    search(input.value = '');\n"
	"    input.blur();\n"
	"    zoom(frames[0]);\n"
	"  }\n"
	"});\n"
	"page.setAttribute('width', '100%');\n"
	"addEventListener('resize', () => zoom(zoomed));\n"
	"zoom(zoomed);\n"
	"search('');\n";

static void put_escaped(const char *text, FILE *out)
{
	for (; *text; text++) {
		if (*text == '<')
			fputs("&lt;", out);
		else if (*text == '>')
			fputs("&gt;", out);
		else if (*text == '&')
			fputs("&amp;", out);
		else
			fputc(*text, out);
	}
}

/* A frame of the graph. Widths and positions are percentages. */
struct svg_frame {
	struct branch *branch;
	uint32_t depth;
	double width;
};

typedef VEC(struct svg_frame) svg_frames;

/* What a comparison compares: both shares, or both amounts as percentages of the totals' mean. */
static struct change sizes_of(const struct snapshot *snapshot, const uint64_t *weights)
{
	uint32_t base = snapshot_baseline(snapshot);

	if (!snapshot_compares_amounts(snapshot))
		return (struct change){snapshot_share(snapshot, base, weights[base]),
				       snapshot_share(snapshot, 0, weights[0])};

	struct change total = snapshot_total_change(snapshot),
		      own = snapshot_change(snapshot, weights);
	double scale = total.before + total.now > 0 ? 200 / (total.before + total.now) : 0;

	return (struct change){scale * own.before, scale * own.now, scale * own.noise};
}

/* A comparison takes the mean of both sizes, so that what has vanished can be seen too. */
static double width_of(const struct snapshot *snapshot, const struct branch *branch)
{
	struct change sizes = sizes_of(snapshot, branch->total);

	return (sizes.before + sizes.now) / 2;
}

static unsigned rgb(unsigned red, unsigned green, unsigned blue)
{
	return red << 16 | green << 8 | blue;
}

static unsigned colour_of_change(const struct snapshot *snapshot, struct change sizes)
{
	bool is_change = snapshot_judges_noise(snapshot) ? change_exceeds_noise(sizes)
							 : sizes.now != sizes.before;
	double change = is_change ? change_growth(sizes) / (sizes.now + sizes.before) : 0;

	/* A small change that is beyond the noise must not look like one within it. */
	if (snapshot_judges_noise(snapshot))
		change = copysign(sqrt(fabs(change)), change);

	unsigned strength = (unsigned)(130 * fabs(change));
	unsigned strong = 230 + strength / 6, weak = 230 - strength;

	return change > 0 ? rgb(strong, weak, weak) : rgb(weak, 230 - strength / 2, strong);
}

/* The hue shows the kind of code; the shade only distinguishes neighbours. */
static unsigned colour_of(const struct snapshot *snapshot, const struct branch *branch)
{
	const struct function *function = branch->function;
	unsigned shade = hash_text(0, function->name) % 50;

	if (snapshot_baseline(snapshot))
		return colour_of_change(snapshot, sizes_of(snapshot, branch->total));
	if (function->kind == CODE_MARK)
		return rgb(215, 215, 215);
	if (function->kind == CODE_KERNEL)
		return rgb(130 + shade, 180 + shade / 2, 245);
	if (function->kind == CODE_JIT)
		return rgb(130 + shade, 210, 130 + shade / 2);
	if (function->kind == CODE_SCRIPT)
		return rgb(95 + shade, 205 + shade / 3, 200 + shade / 3);
	if (branch->inlined)
		return rgb(250, 210 + shade / 2, 130);
	return rgb(250, 140 + shade, 90 + shade / 2);
}

static void describe_comparison(const struct snapshot *snapshot, const uint64_t *weights,
				struct buffer *text)
{
	uint32_t base = snapshot_baseline(snapshot);
	struct change change = snapshot_change(snapshot, weights);

	if (snapshot_judges_noise(snapshot))
		describe_change(snapshot, change, text);
	else if (snapshot_compares_amounts(snapshot))
		buffer_printf(text, "%s from %s in the baseline",
			      figure_growth(snapshot, change).text,
			      figure_compared(snapshot, change.before).text);
	else
		buffer_printf(text, "%+.2f points from %.2f%% in the baseline",
			      snapshot_share_change(snapshot, weights),
			      snapshot_share(snapshot, base, weights[base]));
}

static void put_tooltip(const struct snapshot *snapshot, const struct branch *branch, FILE *out)
{
	const struct function *function = branch->function;
	struct hot_line line = branch_hot_line(snapshot, branch);
	autobuffer struct buffer text = {0};

	buffer_printf(&text, "%s\n%.2f%% (%s), self %.2f%%%s", function->name,
		      snapshot_share(snapshot, 0, branch->total[0]),
		      figure_weight(snapshot->columns, branch->total[0]).text,
		      snapshot_share(snapshot, 0, branch->self[0]),
		      branch->inlined ? ", inlined" : "");
	if (snapshot_baseline(snapshot)) {
		buffer_add_byte(&text, '\n');
		describe_comparison(snapshot, branch->total, &text);
	}
	if (*function->library_label)
		buffer_printf(&text, "\n%s", function->library_label);
	if (line.file)
		buffer_printf(&text, "\nhottest at %s:%u", line.file, line.line);
	fputs("<title>", out);
	put_escaped(text.data, out);
	fputs("</title>", out);
}

/* As much of the name as fits a frame that is `width` percent wide. */
static void put_label(const char *name, double width, FILE *out)
{
	int room = (int)((width * WIDTH / 100 - 6) / CHARACTER_WIDTH), characters = 0;
	size_t shortened = 0;

	for (size_t at = 0; name[at] && characters <= room; at++)
		if ((name[at] & 0xc0) != 0x80 && characters++ == room - 2)
			shortened = at;
	if (characters <= room) {
		put_escaped(name, out);
	} else if (room >= 4) {
		autofree char *start = xstrndup(name, shortened);

		put_escaped(start, out);
		fputs("..", out);
	}
}

static void put_frame(const struct snapshot *snapshot, const struct svg_frame *frame, double x,
		      FILE *out)
{
	uint32_t y = HEADING_HEIGHT + frame->depth * ROW_HEIGHT;

	fputs("<g class=\"f\">", out);
	put_tooltip(snapshot, frame->branch, out);
	fprintf(out,
		"<rect x=\"%.7g%%\" y=\"%u\" width=\"%.7g%%\" height=\"%d\" fill=\"#%06x\"/>"
		"<text x=\"%.4g%%\" dx=\"3\" y=\"%u\">",
		x, y, frame->width, ROW_HEIGHT - 1, colour_of(snapshot, frame->branch), x, y + 12);
	put_label(frame->branch->function->name, frame->width, out);
	fputs("</text></g>\n", out);
}

static void put_line(const char *attributes, struct buffer *line, FILE *out)
{
	fprintf(out, "<text x=\"8\" %s>", attributes);
	put_escaped(buffer_text(line), out);
	fputs("</text>\n", out);
	buffer_clear(line);
}

static void describe_colours(const struct snapshot *snapshot, struct buffer *line)
{
	if (snapshot_judges_noise(snapshot)) {
		buffer_printf(line, "Comparing %s: ", basis_name(snapshot->comparison.basis));
		describe_change(snapshot, snapshot_total_change(snapshot), line);
		buffer_add_text(line, ". Red grew, blue shrank, grey is within the noise; a width "
				      "is the mean of old and new.");
	} else if (snapshot_baseline(snapshot)) {
		describe_column(snapshot, snapshot_baseline(snapshot), line);
		buffer_printf(line, ". Red grew and blue shrank; a width is the mean of both %s.",
			      snapshot_compares_amounts(snapshot) ? "amounts" : "shares");
	} else {
		buffer_add_text(line,
				"Orange is user code, yellow inlined, green JIT, blue the kernel.");
	}
}

/* `narrowest` is 0 if no frame is left out. */
static void put_heading(const struct snapshot *snapshot, double narrowest, FILE *out)
{
	autobuffer struct buffer line = {0};

	describe_run(snapshot, &line);
	put_line("y=\"24\" id=\"heading\"", &line, out);
	describe_column(snapshot, 0, &line);
	buffer_add_text(&line, "; ");
	describe_stacks(snapshot, &line);
	describe_scripts(snapshot, "; ", &line);
	put_line("y=\"46\"", &line, out);
	describe_colours(snapshot, &line);
	if (narrowest > 0)
		buffer_printf(&line, " Frames under %.2g%% are left out.", narrowest);
	put_line("y=\"64\" class=\"note\"", &line, out);
	put_line("y=\"87\" id=\"details\"", &line, out);
	fputs("<foreignObject id=\"search\" x=\"100%\" y=\"8\" width=\"262\" height=\"26\" "
	      "transform=\"translate(-268)\"/>\n"
	      "<text id=\"matched\" class=\"note\" x=\"100%\" dx=\"-10\" y=\"46\" "
	      "text-anchor=\"end\"/>\n",
	      out);
}

static int by_name_descending(const void *left, const void *right)
{
	const struct function *a = ((const struct svg_frame *)right)->branch->function;
	const struct function *b = ((const struct svg_frame *)left)->branch->function;

	return strcmp(a->name, b->name) ?: COMPARE(a->id, b->id);
}

/* In pre-order, by name. A frame that is too narrow to draw is listed, but its callees are not. */
static svg_frames list_frames(const struct snapshot *snapshot, struct branch *root)
{
	autovec svg_frames pending = {0};
	svg_frames frames = {0};

	vec_push(&pending, (struct svg_frame){root, 0, 100});
	while (pending.count) {
		struct svg_frame frame = pending.items[--pending.count];
		size_t first = pending.count, count = 0;
		struct branch *callees = frame.width >= FRAME_PERCENT_MIN
						 ? branch_children(frame.branch, &count)
						 : NULL;

		vec_push(&frames, frame);
		for (size_t i = 0; i < count; i++)
			vec_push(&pending, (struct svg_frame){&callees[i], frame.depth + 1,
							      width_of(snapshot, &callees[i])});
		qsort(pending.items + first, count, sizeof(frame), by_name_descending);
	}
	return frames;
}

/* Frames over about 1 % wide are always kept, even if they exceed FRAMES_MAX. */
static double narrowest_width(const svg_frames *frames)
{
	for (double width = FRAME_PERCENT_MIN;; width *= 1.25) {
		size_t count = 0;

		vec_each(frame, frames)
			count += frame->width >= width;
		if (count <= FRAMES_MAX || width > 1)
			return width;
	}
}

void write_svg(const struct snapshot *snapshot, FILE *out)
{
	struct branch *root = branch_create(snapshot, snapshot->functions.items, TO_CALLEES);
	autovec svg_frames frames = list_frames(snapshot, root);
	double narrowest = narrowest_width(&frames);
	size_t count = 0;
	uint32_t rows = 0;

	vec_each(frame, &frames) {
		if (frame->width >= narrowest) {
			rows = MAX(rows, frame->depth + 1);
			frames.items[count++] = *frame;
		}
	}
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n"
		"<style>\n%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, HEADING_HEIGHT + (rows + 1) * ROW_HEIGHT, style);
	put_heading(snapshot, count < frames.count ? narrowest : 0, out);

	autofree double *next_x = xcalloc(rows + 1, sizeof(*next_x)); /* at each depth */

	for (const struct svg_frame *frame = frames.items; frame < frames.items + count; frame++) {
		double x = next_x[frame->depth];

		put_frame(snapshot, frame, x, out);
		next_x[frame->depth] = x + frame->width;
		next_x[frame->depth + 1] = x;
	}
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
	branch_destroy(root);
}
