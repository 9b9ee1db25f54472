/* As in a flame graph, each box is a nested <svg> that clips its label. To keep the file small,
 * bars that are thinner than some grain are merged with their neighbours. The grain starts at
 * nothing, and grows until the picture fits, so a small picture keeps every bar for zooming into.
 */
#include "functions/pictures/timeline.h"

#include <math.h>

#include "base/units.h"
#include "functions/pictures/svg.h"
#include "functions/stacks/stack_aggregate.h"

enum {
    PLOT_LEFT = 190,
    PLOT_WIDTH = SVG_WIDTH - SVG_MARGIN - PLOT_LEFT,
    AXIS_HEIGHT = 22,
    MOST_TICKS = 10,
    /* With these, TIMELINE_MAX_ROWS rows fit however long their names are. */
    MAX_SIZE = 1980000, /* which leaves room for the script */
    MAX_TOOLTIP_SIZE = 160,
    MAX_LABEL_SIZE = 80,
    MAX_LANE_NAME_SIZE = 28,
    FINEST_GRAINS_PER_PIXEL = 16,
};

static const char style[] = "#axis line,#lanes line{stroke:#8884}\n"
                            "#axis text{font-size:11px}\n"
                            "#plot svg:hover rect{stroke:#1f2328;stroke-width:2}\n"
                            "#range{fill:#58f5}\n"
                            ":root{user-select:none}\n";

/* A box's `data-w` is its true width, where that is less than the pixel that it is given. */
static const char script[] =
    "const root = document.documentElement, axis = document.getElementById('axis');\n"
    "const left = number(axis, 'data-left'), full = number(axis, 'data-width');\n"
    "const span = number(axis, 'data-span'), height = number(axis, 'data-height');\n"
    "const boxes = Array.from(plot.children, node => ({node, x: number(node, 'x'),\n"
    "  width: number(node, node.hasAttribute('data-w') ? 'data-w' : 'width')}));\n"
    "const add = (parent, name, attributes) => {\n"
    "  const node = parent.appendChild(document.createElementNS(root.namespaceURI, name));\n"
    "  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);\n"
    "  return node;\n"
    "};\n"
    "let from = 0, scale = 1;\n"
    "function drawAxis() {\n"
    "  const shown = span / scale, first = from / full * span;\n"
    "  let step = 1;\n"
    "  for (let i = 0; shown / step > 10; i++) step *= i % 3 === 1 ? 2.5 : 2;\n"
    "  const [size, unit] = [[1e9, 's'], [1e6, 'ms'], [1e3, 'us'], [1, 'ns']]\n"
    "    .find(([size]) => size <= Math.max(first + shown, 1));\n"
    "  axis.replaceChildren();\n"
    "  for (let i = 0, tick = Math.ceil(first / step); i <= 10; i++, tick++) {\n"
    "    const x = (tick * step - first) / shown * full;\n"
    "    if (x > full) break;\n"
    "    add(axis, 'line', {x1: x, x2: x, y2: height});\n"
    "    if (x < full - 40)\n"
    "      add(axis, 'text', {x: x + 3, y: 12}).textContent = `${+(tick * step / size).toFixed(9)} "
    "${unit}`;\n"
    "  }\n"
    "}\n"
    "function zoom(start, width) {\n"
    "  width = Math.min(Math.max(width, full / span * 10, 1e-4), full);\n"
    "  from = Math.min(Math.max(start, 0), full - width);\n"
    "  scale = full / width;\n"
    "  for (const box of boxes) {\n"
    "    const x = (box.x - from) * scale, end = x + box.width * scale;\n"
    "    const seen = Math.max(Math.min(end, full) - Math.max(x, 0), 1);\n"
    "    box.node.classList.toggle('outside', end < 0 || x > full);\n"
    "    box.node.classList.toggle('narrow', seen < number(plot, 'data-narrow'));\n"
    "    box.node.setAttribute('x', Math.max(x, 0));\n"
    "    box.node.setAttribute('width', seen);\n"
    "  }\n"
    "  drawAxis();\n"
    "}\n"
    "const reset = () => zoom(0, full);\n"
    "const pointAt = event =>\n"
    "  new DOMPoint(event.clientX, "
    "event.clientY).matrixTransform(plot.getScreenCTM().inverse()).x;\n"
    "let pressed = null, range = null;\n"
    "root.onmousedown = event => { pressed = event.target.closest('input') ? null : "
    "pointAt(event); };\n"
    "root.onmousemove = event => {\n"
    "  const x = pointAt(event);\n"
    "  if (pressed === null || (!range && Math.abs(x - pressed) < 4)) return;\n"
    "  if (range) range.remove();\n"
    "  range = add(root, 'rect', {id: 'range', x: left + Math.min(x, pressed), y: 54, height,\n"
    "                             width: Math.abs(x - pressed)});\n"
    "};\n"
    "root.onmouseup = event => {\n"
    "  const box = boxes.find(box => box.node.contains(event.target));\n"
    "  if (range) {\n"
    "    zoom(from + (number(range, 'x') - left) / scale, number(range, 'width') / scale);\n"
    "    range.remove();\n"
    "  } else if (box) {\n"
    "    const width = box.width || full / scale / 10;\n"
    "    zoom(box.x - (box.width ? width / 20 : width / 2), width * 1.1);\n"
    "  } else if (pressed !== null) {\n"
    "    reset();\n"
    "  }\n"
    "  pressed = range = null;\n"
    "};\n"
    "function search(matches) {\n"
    "  const name = node => node.firstChild.textContent.replace(/ \\([^(]*$/, '');\n"
    "  const found = boxes.filter(({node}) => node.classList.toggle('match', "
    "matches(name(node))));\n"
    "  return `Matched: ${found.length}`;\n"
    "}\n";

static const struct palette label_palette = {{140, 150, 150}, {110, 85, 100}};

/* The usual colours of thread states, by the kernel's letters and by their long names. */
static const struct {
    const char *label;
    struct palette palette;
} state_colours[] = {
    {"Running", {{70, 175, 90}}},
    {"R", {{175, 220, 100}}},
    {"R+", {{175, 220, 100}}},
    {"Runnable", {{175, 220, 100}}},
    {"Runnable (Preempted)", {{175, 220, 100}}},
    {"S", {{226, 229, 233}}},
    {"Sleeping", {{226, 229, 233}}},
    {"I", {{200, 204, 210}}},
    {"Idle", {{200, 204, 210}}},
    {"D", {{255, 150, 60}}},
    {"DK", {{255, 150, 60}}},
    {"Uninterruptible Sleep", {{255, 150, 60}}},
    {"Uninterruptible Sleep (IO)", {{255, 150, 60}}},
    {"Uninterruptible Sleep (non-IO)", {{215, 130, 120}}},
};

struct drawing {
    const struct timeline_picture *picture;
    const row_id *order;
    size_t count; /* of the bars that have a row */
    struct buffer *svg;
    double span; /* in nanoseconds, as the rest */
    double grain;
};

/* One bar, or several that are drawn as one. Its times count from the picture's start. */
struct box {
    double start, end;
    size_t bars;
    string_id label; /* of most of the time, if any one has that */
    double lead;     /* the time by which that label leads the others */
    uint32_t row;
    bool is_open, is_mixed;
};

/* In the unit that suits `like`. */
static void print_time(struct buffer *svg, double ns, double like) {
    static const struct {
        double size;
        const char *name;
    } units[] = {{NS_PER_SECOND, " s"}, {NS_PER_MS, " ms"}, {NS_PER_US, " us"}, {1, " ns"}};
    size_t i = 0;
    while (i + 1 < ARRAY_COUNT(units) && like < units[i].size)
        i++;
    real_print(svg, 3, ns / units[i].size);
    buffer_append_text(svg, units[i].name);
}

static const struct palette *palette_of(struct bytes label) {
    for (size_t i = 0; i < ARRAY_COUNT(state_colours); i++)
        if (bytes_is(label, state_colours[i].label))
            return &state_colours[i].palette;
    return &label_palette;
}

static void draw_box(const struct drawing *drawing, const struct box *box) {
    struct buffer *svg = drawing->svg;
    struct bytes label = string_pool_get(&drawing->picture->labels, box->label);
    double width = (box->end - box->start) / drawing->span * PLOT_WIDTH;
    buffer_append_text(svg, "<svg x=\"");
    real_print(svg, 6, box->start / drawing->span * PLOT_WIDTH);
    buffer_printf(svg, "\" y=\"%u\" %s=\"", box->row * SVG_ROW_HEIGHT,
                  width < 1 ? "width=\"1\" data-w" : "width");
    real_print(svg, 6, width);
    buffer_printf(svg, "\" height=\"%d\"%s><title>", SVG_ROW_HEIGHT - 1,
                  width < SVG_MIN_LABEL_WIDTH ? " class=\"narrow\"" : "");
    svg_print_text(svg, label, MAX_TOOLTIP_SIZE);
    buffer_append_text(svg, " (");
    if (box->bars > 1)
        buffer_printf(svg, "%s%zu merged, ", box->is_mixed ? "and others: " : "", box->bars);
    if (box->is_open)
        buffer_append_text(svg, "unfinished");
    else
        print_time(svg, box->end - box->start, box->end - box->start);
    buffer_append_text(svg, " at ");
    print_time(svg, box->start, box->start);
    buffer_append_text(svg, ")</title><rect width=\"100%\" height=\"100%\"");
    svg_print_fill(svg, palette_of(label), label);
    buffer_append_text(svg, "/><text x=\"4\" y=\"12\">");
    svg_print_text(svg, label, MAX_LABEL_SIZE);
    buffer_append_text(svg, "</text></svg>\n");
}

static const struct timeline_bar *bar_at(const struct drawing *drawing, size_t place) {
    return &drawing->picture->bars.items[drawing->order[place]];
}

static struct box box_of(const struct drawing *drawing, size_t place) {
    const struct timeline_bar *bar = bar_at(drawing, place);
    uint64_t origin = (uint64_t)drawing->picture->start;
    struct box box = {(double)((uint64_t)bar->ts - origin),
                      (double)((uint64_t)bar->end - origin),
                      1,
                      bar->label,
                      .row = bar->row,
                      .is_open = bar->is_open};
    box.lead = box.end - box.start;
    return box;
}

/* The labels vote with their time, which finds a majority in one pass. */
static void merge(struct box *box, const struct box *next) {
    box->is_mixed |= next->is_mixed || next->label != box->label;
    box->lead += next->label == box->label ? next->lead : -next->lead;
    if (box->lead < 0) {
        box->label = next->label;
        box->lead = -box->lead;
    }
    box->end = next->end;
    box->bars += next->bars;
    box->is_open = false;
}

static bool is_close(const struct drawing *drawing, const struct box *box, const struct box *next) {
    return next->row == box->row && next->start - box->end < drawing->grain;
}

/* The next bar; and if it is thin, the thin ones after it, until they are a grain wide. */
static struct box take_box(const struct drawing *drawing, size_t *place) {
    struct box box = box_of(drawing, (*place)++);
    for (; *place < drawing->count && box.end - box.start < drawing->grain; ++*place) {
        struct box next = box_of(drawing, *place);
        if (!is_close(drawing, &box, &next) || next.end - next.start >= drawing->grain)
            break;
        merge(&box, &next);
    }
    return box;
}

/* False if they do not fit, or at an interrupt. */
static bool draw_boxes(const struct drawing *drawing, struct pace *pace) {
    struct box box = {0};
    for (size_t place = 0; place < drawing->count;) {
        struct box next = take_box(drawing, &place);
        if (box.bars > 1 && next.bars > 1 && next.label == box.label &&
            is_close(drawing, &box, &next)) {
            merge(&box, &next);
            continue;
        }
        if (box.bars)
            draw_box(drawing, &box);
        box = next;
        if (!pace_step(pace) || (drawing->svg->size > MAX_SIZE && drawing->grain <= drawing->span))
            return false;
    }
    if (box.bars)
        draw_box(drawing, &box);
    return true;
}

static void draw_axis(const struct drawing *drawing, unsigned height) {
    struct buffer *svg = drawing->svg;
    buffer_printf(
        svg,
        "<g id=\"axis\" transform=\"translate(%d %d)\" data-left=\"%d\" data-width=\"%d\" "
        "data-height=\"%u\" data-span=\"",
        PLOT_LEFT, SVG_HEADER_HEIGHT, PLOT_LEFT, PLOT_WIDTH, height);
    real_print(svg, 0, drawing->span);
    buffer_append_text(svg, "\">\n");
    double step = 1;
    for (int i = 0; drawing->span / step > MOST_TICKS; i++)
        step *= i % 3 == 1 ? 2.5 : 2; /* 1, 2, 5, 10 and so on */
    for (int tick = 0; drawing->count && tick * step <= drawing->span; tick++) {
        int x = (int)lround(tick * step / drawing->span * PLOT_WIDTH);
        buffer_printf(svg, "<line x1=\"%d\" x2=\"%d\" y2=\"%u\"/>", x, x, height);
        if (x >= PLOT_WIDTH - 2 * SVG_MIN_LABEL_WIDTH)
            continue;
        buffer_printf(svg, "<text x=\"%d\" y=\"12\">", x + 3);
        print_time(svg, tick * step, drawing->span);
        buffer_append_text(svg, "</text>\n");
    }
    buffer_append_text(svg, "</g>\n");
}

static void draw_lanes(const struct drawing *drawing) {
    struct buffer *svg = drawing->svg;
    buffer_printf(svg, "<g id=\"lanes\" transform=\"translate(%d %d)\">\n", SVG_MARGIN,
                  SVG_HEADER_HEIGHT + AXIS_HEIGHT);
    for (size_t i = 0; i < drawing->count; i++) {
        const struct timeline_bar *bar = bar_at(drawing, i);
        if (i && bar_at(drawing, i - 1)->lane == bar->lane)
            continue;
        struct bytes name = string_pool_get(&drawing->picture->lanes, bar->lane);
        int y = (int)bar->row * SVG_ROW_HEIGHT;
        buffer_printf(svg, "<line x2=\"%d\" y1=\"%d\" y2=\"%d\"/><text y=\"%d\">",
                      SVG_WIDTH - 2 * SVG_MARGIN, y, y, y + 12);
        svg_print_text(svg, name, MAX_LANE_NAME_SIZE);
        if (name.size > MAX_LANE_NAME_SIZE) {
            buffer_append_text(svg, "<title>");
            svg_print_text(svg, name, MAX_TOOLTIP_SIZE);
            buffer_append_text(svg, "</title>");
        }
        buffer_append_text(svg, "</text>\n");
    }
    buffer_append_text(svg, "</g>\n");
}

static void describe(const struct drawing *drawing, struct buffer *status) {
    const struct timeline_picture *picture = drawing->picture;
    if (!drawing->count) {
        buffer_append_text(status, "There is nothing to show.");
        return;
    }
    print_time(status, drawing->span, drawing->span);
    buffer_printf(status, " from ts %lld.", (long long)picture->start);
    if (drawing->grain) {
        buffer_append_text(status, " Rows shorter than ");
        print_time(status, drawing->grain, drawing->grain);
        buffer_append_text(status, " are merged.");
    }
    if (drawing->count < picture->bars.count)
        buffer_printf(status, " No room for %zu of %zu rows: choose fewer lanes.",
                      picture->bars.count - drawing->count, picture->bars.count);
}

bool timeline_draw(const struct timeline_picture *picture, const row_id *order, struct buffer *svg,
                   struct pace *pace) {
    struct drawing drawing = {picture, order, picture->bars.count, svg,
                              fmax((double)((uint64_t)picture->end - (uint64_t)picture->start), 1)};
    while (drawing.count && bar_at(&drawing, drawing.count - 1)->row == TIMELINE_MAX_ROWS)
        drawing.count--;
    unsigned rows = drawing.count ? bar_at(&drawing, drawing.count - 1)->row + 1U : 0;
    struct svg_page page = {
        picture->title.size ? buffer_bytes(&picture->title) : BYTES("Timeline"),
        AXIS_HEIGHT + rows * SVG_ROW_HEIGHT, style,
        .hint = rows ? "Click a box or drag to zoom in, and the background to zoom out." : "",
        script};
    svg_begin(svg, &page);
    draw_axis(&drawing, page.height);
    draw_lanes(&drawing);
    buffer_printf(svg, "<g id=\"plot\" transform=\"translate(%d %d)\" data-narrow=\"%d\">\n",
                  PLOT_LEFT, SVG_HEADER_HEIGHT + AXIS_HEIGHT + 1, SVG_MIN_LABEL_WIDTH);
    for (size_t before_boxes = svg->size; !draw_boxes(&drawing, pace); svg->size = before_boxes) {
        if (pace->error->code)
            return false;
        drawing.grain =
            drawing.grain ? 2 * drawing.grain : drawing.span / PLOT_WIDTH / FINEST_GRAINS_PER_PIXEL;
    }
    buffer_append_text(svg, "</g>\n");
    struct buffer status = {0};
    describe(&drawing, &status);
    page.status = buffer_text(&status);
    svg_end(svg, &page);
    buffer_free(&status);
    return true;
}
