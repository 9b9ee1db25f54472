/* Each frame is a nested <svg>, which clips its label. So nothing here measures text, and the
 * script zooms by changing only `x` and `width`. Without the script the picture is still whole.
 * The root is at the top, so that a few very deep stacks cannot push the rest off the first screen.
 */
#include "functions/stacks/flamegraph.h"

#include <math.h>
#include <sqlite3ext.h>

#include "base/hash.h"

SQLITE_EXTENSION_INIT3

enum {
    PICTURE_WIDTH = 1200,
    MARGIN = 10,
    PLOT_WIDTH = PICTURE_WIDTH - 2 * MARGIN,
    HEADER_HEIGHT = 54,
    ROW_HEIGHT = 17,
    MIN_LABEL_WIDTH = 24,
    /* What is left out, to keep the file to a size that a browser opens. */
    MAX_DEPTH = 512,
    MAX_SLIVERS = 20000, /* a frame narrower than this fraction of the whole */
    MAX_NAME_SIZE = 1024,
    NUMBER_SIZE = 400, /* holds the largest double */
};

static const char style[] = "<style>\n"
                            "text{font:12px system-ui,sans-serif;fill:#1f2328}\n"
                            "#title{font-size:16px;font-weight:600}\n"
                            "#plot svg{cursor:pointer}\n"
                            "#plot rect{stroke:#fff}\n"
                            "#plot svg:hover rect{stroke:#1f2328;stroke-width:2}\n"
                            "#plot .narrow rect{stroke:none}\n"
                            "#plot .narrow text,#plot .outside{display:none}\n"
                            "#plot .caller{opacity:.55}\n"
                            "</style>\n";

/* It sets only attributes and textContent, so a name can never become markup. */
static const char script[] =
    "<script><![CDATA[\n"
    "const plot = document.getElementById('plot');\n"
    "const status = document.getElementById('status');\n"
    "const hint = status.textContent;\n"
    "const number = (node, name) => parseFloat(node.getAttribute(name));\n"
    "const frames = Array.from(plot.children, node =>\n"
    "  ({node, x: number(node, 'x'), y: number(node, 'y'), width: number(node, 'width')}));\n"
    "function zoom(focus) {\n"
    "  const scale = frames[0].width / focus.width, middle = focus.x + focus.width / 2;\n"
    "  for (const {node, x, y, width} of frames) {\n"
    "    const caller = y < focus.y;\n"
    "    const shown = caller ? x < middle && middle < x + width\n"
    "                         : Math.abs(x + width / 2 - middle) < focus.width / 2;\n"
    "    const narrow = width * scale < number(plot, 'data-narrow');\n"
    "    node.setAttribute('class', !shown ? 'outside' : caller ? 'caller' : narrow ? 'narrow' : "
    "'');\n"
    "    if (!shown) continue;\n"
    "    node.setAttribute('x', caller ? 0 : (x - focus.x) * scale);\n"
    "    node.setAttribute('width', caller ? frames[0].width : width * scale);\n"
    "  }\n"
    "}\n"
    "for (const frame of frames) {\n"
    "  frame.node.onclick = () => zoom(frame);\n"
    "  frame.node.onmouseenter = () => { status.textContent = frame.node.firstChild.textContent; "
    "};\n"
    "  frame.node.onmouseleave = () => { status.textContent = hint; };\n"
    "}\n"
    "addEventListener('keydown', event => { if (event.key === 'Escape') zoom(frames[0]); });\n"
    "]]></script>\n";

/* Each colour is `base` plus up to `spread`, by a hash of the name. */
struct palette {
    uint8_t base[3], spread[3];
};

static const struct palette user_palette = {{245, 150, 70}, {10, 65, 50}};
static const struct palette kernel_palette = {{110, 170, 235}, {45, 35, 20}};
static const struct palette root_palette = {{215, 218, 222}, {0, 0, 0}};

/* SQLite's printf, because the C library's would follow the host's locale. */
static void print_real(struct buffer *text, int decimals, double real) {
    char digits[NUMBER_SIZE];
    struct bytes number = bytes_of(sqlite3_snprintf(sizeof digits, digits, "%.*f", decimals, real));
    while (bytes_ends_with(number, "0"))
        number.size--;
    buffer_append(text, bytes_first(number, number.size - bytes_ends_with(number, ".")));
}

void weight_print(struct buffer *text, double weight) {
    print_real(text, 6, weight);
}

/* The length of the first character, or 0 if it is not UTF-8 that XML allows. */
static size_t xml_character_size(struct bytes text) {
    static const uint32_t smallest[] = {0, ' ', 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)text.data[0];
    size_t size = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (!size || size > text.size)
        return 0;
    uint32_t code = size == 1 ? lead : lead & 0xffU >> size;
    for (size_t i = 1; i < size; i++) {
        if (((uint8_t)text.data[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | ((uint8_t)text.data[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool allowed = code >= smallest[size] && code <= 0x10ffff && !surrogate && (code | 1) != 0xffff;
    return allowed ? size : 0;
}

static void print_escaped(struct buffer *svg, struct bytes text) {
    for (text = bytes_first(text, MAX_NAME_SIZE); text.size;) {
        size_t size = xml_character_size(text);
        if (!size)
            buffer_append_text(svg, char_is_space(text.data[0]) ? " " : "\xef\xbf\xbd");
        else if (text.data[0] == '<')
            buffer_append_text(svg, "&lt;");
        else if (text.data[0] == '>')
            buffer_append_text(svg, "&gt;");
        else if (text.data[0] == '&')
            buffer_append_text(svg, "&amp;");
        else
            buffer_append(svg, bytes_first(text, size));
        text = bytes_after(text, max_size(size, 1));
    }
}

struct picture {
    struct buffer *svg;
    struct bytes unit;
    double total;
};

struct box {
    struct bytes name;
    const struct palette *palette;
    uint32_t row; /* 0 for "all" */
    double left, weight;
};

static void print_fill(struct buffer *svg, const struct palette *palette, uint64_t hash) {
    buffer_append_text(svg, " fill=\"#");
    for (size_t i = 0; i < ARRAY_COUNT(palette->base); i++, hash >>= 16)
        buffer_printf(svg, "%02x", palette->base[i] + (unsigned)(hash % (palette->spread[i] + 1U)));
    buffer_append_char(svg, '"');
}

static void draw_box(const struct picture *picture, const struct box *box) {
    struct buffer *svg = picture->svg;
    double share = box->row ? box->weight / picture->total : 1;
    buffer_append_text(svg, "<svg x=\"");
    print_real(svg, 4, box->row ? box->left / picture->total * PLOT_WIDTH : 0);
    buffer_printf(svg, "\" y=\"%u\" width=\"", box->row * ROW_HEIGHT);
    print_real(svg, 4, share * PLOT_WIDTH);
    buffer_printf(svg, "\" height=\"%d\"%s><title>", ROW_HEIGHT,
                  share * PLOT_WIDTH < MIN_LABEL_WIDTH ? " class=\"narrow\"" : "");
    print_escaped(svg, box->name);
    buffer_append_text(svg, " (");
    weight_print(svg, box->weight);
    buffer_append_text(svg, picture->unit.size ? " " : "");
    print_escaped(svg, picture->unit);
    buffer_append_text(svg, ", ");
    print_real(svg, 2, 100 * share);
    buffer_printf(svg, "%%)</title><rect width=\"100%%\" height=\"%d\"", ROW_HEIGHT - 1);
    print_fill(svg, box->palette, hash_bytes(box->name));
    buffer_append_text(svg, "/><text x=\"4\" y=\"12\">");
    print_escaped(svg, box->name);
    buffer_append_text(svg, "</text></svg>\n");
}

static bool is_drawn(const struct call_tree *tree, const struct call_node *node) {
    return node->depth < MAX_DEPTH && node->total > 0 && isfinite(tree->total) &&
           node->total >= tree->total / MAX_SLIVERS;
}

static void draw_nodes(const struct picture *picture, const struct call_tree *tree) {
    double next_left[MAX_DEPTH + 1] = {0};
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[tree->order[i]];
        if (node->depth >= MAX_DEPTH)
            continue;
        double left = next_left[node->depth];
        next_left[node->depth] += node->total;
        next_left[node->depth + 1] = left;
        if (is_drawn(tree, node))
            draw_box(picture, &(struct box){string_pool_get(tree->strings, node->name),
                                            node->in_kernel ? &kernel_palette : &user_palette,
                                            node->depth + 1, left, node->total});
    }
}

static void draw_key(struct buffer *svg, int x, const struct palette *palette, const char *name) {
    buffer_printf(svg, "<rect x=\"%d\" y=\"12\" width=\"12\" height=\"12\"", x);
    print_fill(svg, palette, 0);
    buffer_printf(svg, "/><text x=\"%d\" dx=\"17\" y=\"22\">%s</text>\n", x, name);
}

void flamegraph_draw(const struct call_tree *tree, struct bytes title, struct bytes unit,
                     struct buffer *svg) {
    struct picture picture = {svg, unit, tree->total};
    uint32_t rows = 1; /* with the one for "all" */
    bool has_kernel = false;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        if (is_drawn(tree, node)) {
            rows = (uint32_t)max_size(rows, node->depth + 2);
            has_kernel |= node->in_kernel;
        }
    }
    unsigned height = HEADER_HEIGHT + rows * ROW_HEIGHT + MARGIN;
    buffer_printf(
        svg,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
        "viewBox=\"0 0 %d %u\">\n%s<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
        "<text id=\"title\" x=\"%d\" y=\"23\">",
        PICTURE_WIDTH, height, PICTURE_WIDTH, height, style, MARGIN);
    print_escaped(svg, title.size ? title : BYTES("Flame graph"));
    buffer_append_text(svg, "</text>\n");
    if (has_kernel) {
        draw_key(svg, PICTURE_WIDTH - 130, &user_palette, "user");
        draw_key(svg, PICTURE_WIDTH - 70, &kernel_palette, "kernel");
    }
    buffer_printf(svg, "<g id=\"plot\" transform=\"translate(%d %d)\" data-narrow=\"%d\">\n",
                  MARGIN, HEADER_HEIGHT, MIN_LABEL_WIDTH);
    draw_box(&picture, &(struct box){BYTES("all"), &root_palette, .weight = tree->total});
    draw_nodes(&picture, tree);
    buffer_printf(svg, "</g>\n<text id=\"status\" x=\"%d\" y=\"%d\">%s</text>\n%s</svg>\n", MARGIN,
                  HEADER_HEIGHT - MARGIN,
                  tree->total > 0 ? "Click a frame to zoom in, and \"all\" to zoom out."
                                  : "There is nothing to show.",
                  script);
}
