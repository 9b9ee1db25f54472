#include "functions/pictures/svg.h"

#include "base/hash.h"

enum {
    MAX_TITLE_SIZE = 256
};

/* The colours are not variables, which converters to other formats do not read. */
static const char style[] =
    "text{font:12px system-ui,sans-serif;fill:#1f2328}\n"
    "#title{font-size:16px;font-weight:600}\n"
    "#page{fill:#fff}\n"
    "#plot{cursor:pointer}\n"
    "#plot .outside,#plot .narrow text{display:none}\n"
    ".searching .match rect,.searching rect.match{fill:#f070f0}\n"
    "input{box-sizing:border-box;width:100%;font:12px system-ui,sans-serif}\n"
    "@media (prefers-color-scheme:dark){\n"
    ":root{color-scheme:dark}\n"
    "#page{fill:#0d1117}\n"
    "text{fill:#e6edf3}\n"
    "#plot text{fill:#1f2328}\n"
    "}\n";

static const char script_start[] =
    "const plot = document.getElementById('plot');\n"
    "const statusLine = document.getElementById('status');\n"
    "const number = (node, name) => parseFloat(node.getAttribute(name));\n"
    "let resting = statusLine.textContent += hint;\n"
    "const usual = resting;\n"
    "const say = text => { statusLine.textContent = text || resting; };\n";

static const char script_end[] =
    "const field = document.createElementNS('http://www.w3.org/1999/xhtml', 'input');\n"
    "const holder = document.createElementNS('http://www.w3.org/2000/svg', 'foreignObject');\n"
    "for (const [name, value] of Object.entries({x: 990, y: 6, width: 200, height: 24}))\n"
    "  holder.setAttribute(name, value);\n"
    "field.id = 'search';\n"
    "field.placeholder = 'Search (/)';\n"
    "field.oninput = () => {\n"
    "  const wanted = field.value.toLowerCase();\n"
    "  const found = search(name => wanted !== '' && name.toLowerCase().includes(wanted));\n"
    "  plot.classList.toggle('searching', wanted !== '');\n"
    "  resting = wanted ? found : usual;\n"
    "  say();\n"
    "};\n"
    "holder.append(field);\n"
    "document.documentElement.append(holder);\n"
    "plot.onmouseover = event => {\n"
    "  const box = event.target.closest('#plot > *');\n"
    "  say(box && box.firstChild && box.firstChild.textContent);\n"
    "};\n"
    "plot.onmouseleave = () => say();\n"
    "addEventListener('keydown', event => {\n"
    "  if (event.key === '/' && event.target !== field) {\n"
    "    event.preventDefault();\n"
    "    field.focus();\n"
    "  } else if (event.key === 'Escape') {\n"
    "    field.value = '';\n"
    "    field.oninput();\n"
    "    reset();\n"
    "  }\n"
    "});\n";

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

void svg_print_text(struct buffer *svg, struct bytes text, size_t limit) {
    for (size_t first_size = text.size; text.size;) {
        size_t size = xml_character_size(text);
        if (first_size - text.size + max_size(size, 1) > limit) {
            buffer_append_text(svg, "\xe2\x80\xa6");
            return;
        }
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

void svg_print_fill(struct buffer *svg, const struct palette *palette, struct bytes name) {
    uint64_t hash = hash_bytes(name);
    buffer_append_text(svg, " fill=\"#");
    for (size_t i = 0; i < ARRAY_COUNT(palette->base); i++, hash >>= 16)
        buffer_printf(svg, "%02x", palette->base[i] + (unsigned)(hash % (palette->spread[i] + 1U)));
    buffer_append_char(svg, '"');
}

void svg_begin(struct buffer *svg, const struct svg_page *page) {
    unsigned height = SVG_HEADER_HEIGHT + page->height + SVG_MARGIN;
    buffer_printf(svg,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
                  "viewBox=\"0 0 %d %u\">\n<style>\n%s%s</style>\n"
                  "<rect id=\"page\" width=\"100%%\" height=\"100%%\"/>\n"
                  "<text id=\"title\" x=\"%d\" y=\"23\">",
                  SVG_WIDTH, height, SVG_WIDTH, height, page->style, style, SVG_MARGIN);
    svg_print_text(svg, page->title, MAX_TITLE_SIZE);
    buffer_append_text(svg, "</text>\n");
}

void svg_end(struct buffer *svg, const struct svg_page *page) {
    buffer_printf(
        svg,
        "<text id=\"status\" x=\"%d\" y=\"%d\">%s</text>\n"
        "<script><![CDATA[(() => {\nconst hint = ' %s';\n%s%s%s})();]]></script>\n</svg>\n",
        SVG_MARGIN, SVG_HEADER_HEIGHT - SVG_MARGIN, page->status, page->hint, script_start,
        page->script, script_end);
}
