/* Each frame is a nested <svg>, which clips its label. So nothing here measures text, and the
 * script zooms by changing only `x` and `width`. The root is at the top, so that a few very deep
 * stacks cannot push the rest off the first screen.
 *
 * A frame's own width is the size of its weight, so that what is negative shows too. In a
 * comparison it is the larger of the two, so that what is gone shows as well as what is new.
 */
#include "functions/pictures/flamegraph.h"

#include <math.h>

#include "functions/pictures/svg.h"
#include "functions/stacks/stack_aggregate.h"

enum {
    PLOT_WIDTH = SVG_WIDTH - 2 * SVG_MARGIN,
    KEY_WIDTH = 70,
    KEY_END = 980, /* where the search box begins */
    /* What is left out, to keep the file to a size that a browser opens. */
    MAX_DEPTH = 512,
    MAX_SLIVERS = 20000, /* a frame narrower than this fraction of the whole */
    MAX_NAME_SIZE = 1024,
};

static const char style[] = "#plot rect{stroke:#fff}\n"
                            "#plot svg:hover rect{stroke:#1f2328;stroke-width:2}\n"
                            "#plot .narrow rect{stroke:none}\n"
                            "#plot .caller{opacity:.55}\n"
                            "@media (prefers-color-scheme:dark){#plot rect{stroke:#0d1117}}\n";

/* The frames are in depth-first order, so a frame's subtree is a run of them. */
static const char script[] =
    "const frames = Array.from(plot.children, node =>\n"
    "  ({node, x: number(node, 'x'), y: number(node, 'y'), width: number(node, 'width')}));\n"
    "function zoom(at) {\n"
    "  const focus = frames[at], scale = frames[0].width / focus.width;\n"
    "  const place = (frame, shown, caller) => {\n"
    "    const width = caller ? frames[0].width : frame.width * scale;\n"
    "    frame.node.classList.toggle('outside', !shown);\n"
    "    frame.node.classList.toggle('caller', caller);\n"
    "    frame.node.classList.toggle('narrow', width < number(plot, 'data-narrow'));\n"
    "    frame.node.setAttribute('x', caller ? 0 : (frame.x - focus.x) * scale);\n"
    "    frame.node.setAttribute('width', width);\n"
    "  };\n"
    "  for (let i = at - 1, y = focus.y; i >= 0; y = Math.min(y, frames[i--].y))\n"
    "    place(frames[i], frames[i].y < y, frames[i].y < y);\n"
    "  for (let i = at, inside = true; i < frames.length; i++) {\n"
    "    inside = inside && (i === at || frames[i].y > focus.y);\n"
    "    place(frames[i], inside, false);\n"
    "  }\n"
    "}\n"
    "frames.forEach((frame, at) => { frame.node.onclick = () => zoom(at); });\n"
    "const reset = () => zoom(0);\n"
    "function search(matches) {\n"
    "  let width = 0, within = Infinity;\n"
    "  for (const frame of frames.slice(1)) {\n"
    "    const found = matches(frame.node.lastChild.textContent);\n"
    "    frame.node.classList.toggle('match', found);\n"
    "    if (frame.y > within) continue;\n"
    "    within = found ? frame.y : Infinity;\n"
    "    width += found ? frame.width : 0;\n"
    "  }\n"
    "  return `Matched: ${+(100 * width / frames[0].width).toFixed(2)}%`;\n"
    "}\n";

static const struct palette user_palette = {{245, 150, 70}, {10, 65, 50}};
static const struct palette kernel_palette = {{110, 170, 235}, {45, 35, 20}};
static const struct palette negative_palette = {{120, 205, 140}, {40, 25, 30}};
static const struct palette root_palette = {{215, 218, 222}};
static const struct palette grown_palette = {{250, 105, 95}};
static const struct palette shrunk_palette = {{95, 160, 250}};

struct picture {
    const struct flame_tree *tree;
    struct buffer svg;
    struct bytes unit;
    bool compares;
    double *widths; /* by node, in the unit of the weights */
    double width;   /* of all */
    double all[FLAME_SIDES];
};

/* From the root's grey, the further toward red or blue the more it changed. */
static struct palette change_colour(const double *weights) {
    double change = weights[FLAME_AFTER] - weights[FLAME_BEFORE];
    double larger = fmax(fabs(weights[FLAME_BEFORE]), fabs(weights[FLAME_AFTER]));
    double strength = change ? fmin(fabs(change) / larger, 1) : 0;
    const struct palette *full = change > 0 ? &grown_palette : &shrunk_palette;
    struct palette mixed = root_palette;
    for (size_t i = 0; i < ARRAY_COUNT(mixed.base); i++)
        mixed.base[i] = (uint8_t)(mixed.base[i] + strength * (full->base[i] - mixed.base[i]));
    return mixed;
}

static void print_weights(struct picture *picture, const double *weights) {
    struct buffer *svg = &picture->svg;
    weight_print(svg, weights[0]);
    if (picture->compares) {
        buffer_append_text(svg, " \xe2\x86\x92 ");
        weight_print(svg, weights[FLAME_AFTER]);
    }
    buffer_append_text(svg, picture->unit.size ? " " : "");
    svg_print_text(svg, picture->unit, MAX_NAME_SIZE);
    buffer_append_text(svg, ", ");
    double share = picture->width ? weights[0] / picture->width : 1;
    if (picture->compares) {
        if (!weights[FLAME_BEFORE] != !weights[FLAME_AFTER]) {
            buffer_append_text(svg, weights[FLAME_AFTER] ? "new" : "gone");
            return;
        }
        double change = weights[FLAME_AFTER] - weights[FLAME_BEFORE];
        share = change ? change / fabs(weights[FLAME_BEFORE]) : 0;
        buffer_append_text(svg, share > 0 ? "+" : "");
    }
    real_print(svg, 2, 100 * share);
    buffer_append_char(svg, '%');
}

/* `row` is NO_ROW for "all". */
static void draw_frame(struct picture *picture, row_id row, double left) {
    const struct flame_tree *tree = picture->tree;
    const struct flame_node *node = row == NO_ROW ? NULL : &tree->nodes.items[row];
    struct bytes name = node ? string_pool_get(tree->strings, node->name) : BYTES("all");
    const double *weights = node ? flame_total(tree, row) : picture->all;
    double width = node ? picture->widths[row] / picture->width * PLOT_WIDTH : PLOT_WIDTH;
    struct palette palette = picture->compares ? change_colour(weights)
                             : !node           ? root_palette
                             : weights[0] < 0  ? negative_palette
                             : node->in_kernel ? kernel_palette
                                               : user_palette;
    struct buffer *svg = &picture->svg;
    buffer_append_text(svg, "<svg x=\"");
    real_print(svg, 4, node ? left / picture->width * PLOT_WIDTH : 0);
    buffer_printf(svg, "\" y=\"%u\" width=\"", node ? (node->depth + 1) * SVG_ROW_HEIGHT : 0);
    real_print(svg, 4, width);
    buffer_printf(svg, "\" height=\"%d\"%s><title>", SVG_ROW_HEIGHT,
                  width < SVG_MIN_LABEL_WIDTH ? " class=\"narrow\"" : "");
    svg_print_text(svg, name, MAX_NAME_SIZE);
    if (node && node->place) {
        buffer_append_text(svg, " at ");
        svg_print_text(svg, string_pool_get(tree->strings, node->place), MAX_NAME_SIZE);
    }
    buffer_append_text(svg, " (");
    print_weights(picture, weights);
    buffer_printf(svg, ")</title><rect width=\"100%%\" height=\"%d\"", SVG_ROW_HEIGHT - 1);
    svg_print_fill(svg, &palette, name);
    buffer_append_text(svg, "/><text x=\"4\" y=\"12\">");
    svg_print_text(svg, name, MAX_NAME_SIZE);
    buffer_append_text(svg, "</text></svg>\n");
}

static bool is_drawn(const struct picture *picture, row_id node) {
    return picture->tree->nodes.items[node].depth < MAX_DEPTH && picture->widths[node] > 0 &&
           isfinite(picture->width) && picture->widths[node] >= picture->width / MAX_SLIVERS;
}

static bool draw_frames(struct picture *picture, sqlite3_context *context) {
    const struct flame_tree *tree = picture->tree;
    double next_left[MAX_DEPTH + 1] = {0};
    draw_frame(picture, NO_ROW, 0);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        row_id node = tree->order[i];
        uint32_t depth = tree->nodes.items[node].depth;
        if (depth >= MAX_DEPTH)
            continue;
        double left = next_left[depth];
        next_left[depth] += picture->widths[node];
        next_left[depth + 1] = left;
        if (!is_drawn(picture, node))
            continue;
        draw_frame(picture, node, left);
        if (!aggregate_may_grow(context, picture->svg.size))
            return false;
    }
    return true;
}

static void measure_widths(struct picture *picture) {
    const struct flame_tree *tree = picture->tree;
    for (row_id node = (row_id)tree->nodes.count; node--;) {
        const double *self = flame_self(tree, node);
        picture->widths[node] += fmax(fabs(self[0]), fabs(self[tree->measures - 1]));
        row_id parent = tree->nodes.items[node].parent;
        *(parent == NO_ROW ? &picture->width : &picture->widths[parent]) += picture->widths[node];
        for (size_t i = 0; parent == NO_ROW && i < tree->measures; i++)
            picture->all[i] += flame_total(tree, node)[i];
    }
}

/* Keys are drawn from the right. */
static void draw_key(struct buffer *svg, int *x, const struct palette *palette, const char *name) {
    *x -= KEY_WIDTH;
    buffer_printf(svg, "<rect x=\"%d\" y=\"12\" width=\"12\" height=\"12\"", *x);
    svg_print_fill(svg, palette, NO_BYTES);
    buffer_printf(svg, "/><text x=\"%d\" dx=\"17\" y=\"22\">%s</text>\n", *x, name);
}

static bool draw(struct picture *picture, struct bytes title, sqlite3_context *context) {
    const struct flame_tree *tree = picture->tree;
    struct buffer *svg = &picture->svg;
    size_t rows = 1; /* with the one for "all" */
    bool has_kernel = false;
    bool has_negative = false;
    for (row_id node = 0; node < tree->nodes.count; node++) {
        if (is_drawn(picture, node)) {
            rows = max_size(rows, tree->nodes.items[node].depth + 2);
            has_kernel |= tree->nodes.items[node].in_kernel;
            has_negative |= *flame_total(tree, node) < 0;
        }
    }
    struct svg_page page = {title.size ? title : BYTES("Flame graph"),
                            (unsigned)rows * SVG_ROW_HEIGHT,
                            style,
                            rows > 1 ? "Callers are above their callees."
                                     : "There is nothing to show.",
                            rows > 1 ? "Click a frame to zoom in, and \"all\" to zoom out." : "",
                            script};
    svg_begin(svg, &page);
    int key_x = KEY_END;
    if (picture->compares) {
        draw_key(svg, &key_x, &grown_palette, "more");
        draw_key(svg, &key_x, &shrunk_palette, "less");
    } else if (has_kernel || has_negative) {
        if (has_negative)
            draw_key(svg, &key_x, &negative_palette, "negative");
        if (has_kernel)
            draw_key(svg, &key_x, &kernel_palette, "kernel");
        draw_key(svg, &key_x, &user_palette, has_kernel ? "user" : "positive");
    }
    buffer_printf(svg, "<g id=\"plot\" transform=\"translate(%d %d)\" data-narrow=\"%d\">\n",
                  SVG_MARGIN, SVG_HEADER_HEIGHT, SVG_MIN_LABEL_WIDTH);
    if (!draw_frames(picture, context))
        return false;
    buffer_append_text(svg, "</g>\n");
    svg_end(svg, &page);
    return true;
}

void flamegraph_return(sqlite3_context *context, struct flame_tree *tree, struct bytes title,
                       struct bytes unit) {
    struct picture picture = {tree, .unit = unit, .compares = tree->measures == FLAME_SIDES};
    if (flame_tree_add_up(tree) && flame_tree_sort(tree))
        picture.widths = mem_zalloc(tree->nodes.count, sizeof *picture.widths);
    if (!picture.widths)
        return;
    measure_widths(&picture);
    if (draw(&picture, title, context))
        host_return_value(context, value_text(buffer_bytes(&picture.svg)));
    mem_free(picture.widths);
    buffer_free(&picture.svg);
}
