/*
 * A flame graph in one file, with the root on top. It is complete without its script, which review
 * tools strip. Positions are percentages, so it fits any width. Names appear only as element text.
 */
#include <math.h>

#include "core/base/hash.h"
#include "core/format/report/writers.h"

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

static double share_of(const struct snapshot *snapshot, uint32_t node, uint32_t column)
{
	return snapshot_share(snapshot, column, node_total(snapshot, node, column));
}

/* What a comparison compares: a share of the column; or for levels, of the mean of both columns. */
static double size_of(const struct snapshot *snapshot, uint32_t node, uint32_t column)
{
	const struct column *now = snapshot->columns, *base = now + snapshot_baseline(snapshot);

	if (!snapshot_compares_amounts(snapshot))
		return share_of(snapshot, node, column);

	double both = column_value(now, now->weight) + column_value(base, base->weight);

	return both > 0
		       ? 200 * column_value(now + column, node_total(snapshot, node, column)) / both
		       : 0;
}

/* A comparison takes the mean of both sizes, so that what has vanished can be seen too. */
static double width_of(const struct snapshot *snapshot, uint32_t node)
{
	if (node == ROOT_NODE)
		return 100;
	return (size_of(snapshot, node, 0) + size_of(snapshot, node, snapshot_baseline(snapshot))) /
	       2;
}

static unsigned rgb(unsigned red, unsigned green, unsigned blue)
{
	return red << 16 | green << 8 | blue;
}

static unsigned colour_of_change(double before, double now)
{
	double change = now + before > 0 ? (now - before) / (now + before) : 0;
	unsigned strength = (unsigned)(130 * fabs(change));
	unsigned strong = 230 + strength / 6, weak = 230 - strength;

	return change > 0 ? rgb(strong, weak, weak) : rgb(weak, 230 - strength / 2, strong);
}

/* The hue shows the kind of code; the shade only distinguishes neighbours. */
static unsigned colour_of(const struct snapshot *snapshot, uint32_t node)
{
	const struct function *function = node_function(snapshot, node);
	uint32_t base = snapshot_baseline(snapshot);
	unsigned shade = hash_text(0, function->name) % 50;

	if (base)
		return colour_of_change(size_of(snapshot, node, base), size_of(snapshot, node, 0));
	if (function->kind == CODE_MARK)
		return rgb(215, 215, 215);
	if (function->kind == CODE_KERNEL)
		return rgb(130 + shade, 180 + shade / 2, 245);
	if (function->kind == CODE_JIT)
		return rgb(130 + shade, 210, 130 + shade / 2);
	if (function->kind == CODE_SCRIPT)
		return rgb(95 + shade, 205 + shade / 3, 200 + shade / 3);
	if (snapshot->nodes.items[node].inlined)
		return rgb(250, 210 + shade / 2, 130);
	return rgb(250, 140 + shade, 90 + shade / 2);
}

static void put_tooltip(const struct snapshot *snapshot, uint32_t node, FILE *out)
{
	const struct function *function = node_function(snapshot, node);
	uint32_t base = snapshot_baseline(snapshot);
	double share = share_of(snapshot, node, 0);

	fputs("<title>", out);
	put_escaped(function->name, out);
	fprintf(out, "\n%.2f%% (%s), self %.2f%%", share,
		figure_weight(snapshot->columns, node_total(snapshot, node, 0)).text,
		snapshot_share(snapshot, 0, node_self(snapshot, node, 0)));
	if (snapshot->nodes.items[node].inlined)
		fputs(", inlined", out);
	if (snapshot_compares_amounts(snapshot))
		fprintf(out, "\n%s from %s in the baseline",
			figure_growth(snapshot->columns[0].unit,
				      snapshot_growth(snapshot, node_totals(snapshot, node)))
				.text,
			figure_weight(&snapshot->columns[base], node_total(snapshot, node, base))
				.text);
	else if (base)
		fprintf(out, "\n%+.2f points from %.2f%% in the baseline",
			share - share_of(snapshot, node, base), share_of(snapshot, node, base));
	if (*function->library_label) {
		fputc('\n', out);
		put_escaped(function->library_label, out);
	}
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

static void put_frame(const struct snapshot *snapshot, struct tree_step step, double x, FILE *out)
{
	double width = width_of(snapshot, step.node);
	uint32_t y = HEADING_HEIGHT + step.depth * ROW_HEIGHT;

	fputs("<g class=\"f\">", out);
	put_tooltip(snapshot, step.node, out);
	fprintf(out,
		"<rect x=\"%.7g%%\" y=\"%u\" width=\"%.7g%%\" height=\"%d\" fill=\"#%06x\"/>"
		"<text x=\"%.4g%%\" dx=\"3\" y=\"%u\">",
		x, y, width, ROW_HEIGHT - 1, colour_of(snapshot, step.node), x, y + 12);
	put_label(node_function(snapshot, step.node)->name, width, out);
	fputs("</text></g>\n", out);
}

static void put_line(const char *attributes, struct buffer *line, FILE *out)
{
	fprintf(out, "<text x=\"8\" %s>", attributes);
	put_escaped(buffer_text(line), out);
	fputs("</text>\n", out);
	buffer_clear(line);
}

static void put_heading(const struct snapshot *snapshot, size_t left_out, double narrowest,
			FILE *out)
{
	autobuffer struct buffer line = {0};
	uint32_t base = snapshot_baseline(snapshot);

	describe_run(snapshot, &line);
	put_line("y=\"24\" id=\"heading\"", &line, out);
	describe_column(snapshot, 0, &line);
	buffer_add_text(&line, "; ");
	describe_stacks(snapshot, &line);
	describe_scripts(snapshot, "; ", &line);
	put_line("y=\"46\"", &line, out);
	if (base) {
		describe_column(snapshot, base, &line);
		buffer_printf(&line, ". Red grew and blue shrank; a width is the mean of both %s.",
			      snapshot_compares_amounts(snapshot) ? "amounts" : "shares");
	} else {
		buffer_add_text(&line,
				"Orange is user code, yellow inlined, green JIT, blue the kernel.");
	}
	if (left_out)
		buffer_printf(&line, " %s frames under %.2g%% are left out.",
			      figure_count(left_out).text, narrowest);
	put_line("y=\"64\" class=\"note\"", &line, out);
	put_line("y=\"87\" id=\"details\"", &line, out);
	fputs("<foreignObject id=\"search\" x=\"100%\" y=\"8\" width=\"262\" height=\"26\" "
	      "transform=\"translate(-268)\"/>\n"
	      "<text id=\"matched\" class=\"note\" x=\"100%\" dx=\"-10\" y=\"46\" "
	      "text-anchor=\"end\"/>\n",
	      out);
}

/* Frames over about 1 % wide are always kept, even if they exceed FRAMES_MAX. */
static double narrowest_width(const struct snapshot *snapshot)
{
	for (double width = FRAME_PERCENT_MIN;; width *= 1.25) {
		size_t count = 0;

		for (uint32_t node = 0; node < snapshot->nodes.count; node++)
			count += width_of(snapshot, node) >= width;
		if (count <= FRAMES_MAX || width > 1)
			return width;
	}
}

void write_svg(const struct snapshot *snapshot, FILE *out)
{
	autofree struct tree_step *steps = tree_in_order(snapshot);
	double narrowest = narrowest_width(snapshot);
	size_t count = 0;
	uint32_t rows = 0;

	for (size_t i = 0; i < snapshot->nodes.count; i++) {
		if (width_of(snapshot, steps[i].node) >= narrowest) {
			rows = MAX(rows, steps[i].depth + 1);
			steps[count++] = steps[i];
		}
	}
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n"
		"<style>\n%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, HEADING_HEIGHT + (rows + 1) * ROW_HEIGHT, style);
	put_heading(snapshot, snapshot->nodes.count - count, narrowest, out);

	autofree double *next_x = xcalloc(rows + 1, sizeof(*next_x)); /* at each depth */

	for (size_t i = 0; i < count; i++) {
		double x = next_x[steps[i].depth];

		put_frame(snapshot, steps[i], x, out);
		next_x[steps[i].depth] = x + width_of(snapshot, steps[i].node);
		next_x[steps[i].depth + 1] = x;
	}
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
}
