/* What the pictures share: the page, with its themes, heading and search box; and the writing of
 * numbers and text. A picture is one document that needs no other file. Its script only adds
 * zooming and search, and sets nothing but attributes and textContent, so a name never becomes
 * markup. */
#ifndef FUNCTIONS_PICTURES_SVG_H
#define FUNCTIONS_PICTURES_SVG_H

#include "base/buffer.h"

enum {
    SVG_WIDTH = 1200,
    SVG_MARGIN = 10,
    SVG_HEADER_HEIGHT = 54,
    SVG_ROW_HEIGHT = 17,
    SVG_MIN_LABEL_WIDTH = 24, /* a narrower box hides its label */
};

struct svg_page {
    struct bytes title;
    unsigned height;    /* of what is below the header */
    const char *style;  /* the picture's own rules */
    const char *status; /* the line under the title. It is written as it is. */
    const char *hint;   /* what the script adds to that line */
    /* It has `plot`, `number(node, attribute)` and `say(text)`, and must define `reset()`, and
     * `search(matches)`, which marks the boxes whose name matches and returns what to say. */
    const char *script;
};

/* Between the two goes a <g id="plot">, whose boxes each begin with a <title>. */
void svg_begin(struct buffer *svg, const struct svg_page *page);
void svg_end(struct buffer *svg, const struct svg_page *page);

/* Appends at most `limit` bytes of any text, as the content of an element. */
void svg_print_text(struct buffer *svg, struct bytes text, size_t limit);

/* Each colour is `base` plus up to `spread`, by a hash of the name. All are light, in either theme.
 */
struct palette {
    uint8_t base[3], spread[3];
};

/* Appends a fill attribute. */
void svg_print_fill(struct buffer *svg, const struct palette *palette, struct bytes name);

#endif
