/* Text with holes: "Irq {irq} on {cpu:hex}". Whoever fills one says what names and styles mean. */
#ifndef BASE_TEMPLATE_H
#define BASE_TEMPLATE_H

#include "base/bytes.h"

/* {label=name:style}. The label and the style are absent unless their mark is there. */
struct template_hole {
    struct bytes before; /* the text since the last hole */
    struct bytes label, name, style;
};

/* Takes the next hole off the front of `rest`. False if there is none: `rest` is then plain text.
 */
static inline bool template_take_hole(struct bytes *rest, struct template_hole *hole) {
    if (bytes_find_char(*rest, '{') == NOT_FOUND)
        return false;
    hole->before = bytes_take_until(rest, '{');
    hole->style = bytes_take_until(rest, '}');
    hole->label = bytes_contains(hole->style, "=") ? bytes_take_until(&hole->style, '=') : NO_BYTES;
    hole->name = bytes_take_until(&hole->style, ':');
    return true;
}

#endif
