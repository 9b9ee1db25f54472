/* Draws intervals as lanes over a time axis. */
#ifndef FUNCTIONS_PICTURES_TIMELINE_H
#define FUNCTIONS_PICTURES_TIMELINE_H

#include "base/buffer.h"
#include "base/error.h"
#include "store/string_pool.h"

enum {
    TIMELINE_MAX_ROWS = 600
};

struct timeline_bar {
    int64_t ts, end;
    string_id label;
    string_id lane; /* in `lanes`, whose ids are in the order of first appearance */
    uint32_t depth;
    uint32_t row : 31;    /* of the picture; TIMELINE_MAX_ROWS if there is no room for it */
    uint32_t is_open : 1; /* it never ended */
};

struct timeline_picture {
    VEC(struct timeline_bar) bars;
    struct string_pool lanes, labels;
    struct buffer title;
    int64_t start, end;
};

/* Appends the picture. `order` lists the bars by row, and within a row by time. */
MUST_CHECK bool timeline_draw(const struct timeline_picture *picture, const row_id *order,
                              struct buffer *svg, struct pace *pace);

#endif
