#include "base/backlog.h"

enum {
    /* A buffer is sent when it would grow past this: far more work than waking a thread. */
    FULL_SIZE = 100 << 10
};

static void work_off_sent(void *context, size_t unused) {
    (void)unused;
    struct backlog *backlog = context;
    backlog->work_off(backlog->context, backlog->sent.data, backlog->sent.size);
}

void *backlog_add_slowly(struct backlog *backlog, size_t size) {
    if (backlog->filling.size >= FULL_SIZE) {
        pool_wait(backlog->pool, &backlog->job);
        struct buffer spare = backlog->sent;
        backlog->sent = backlog->filling;
        backlog->filling = (struct buffer){spare.data, 0, spare.capacity};
        backlog->job = (struct job){work_off_sent, backlog};
        if (!pool_submit(backlog->pool, &backlog->job))
            pool_wait(backlog->pool, &backlog->job);
    }
    char *room = buffer_room(&backlog->filling, size);
    backlog->filling.size += room ? size : 0;
    return room;
}

void backlog_catch_up(struct backlog *backlog) {
    pool_wait(backlog->pool, &backlog->job);
    if (backlog->filling.size)
        backlog->work_off(backlog->context, backlog->filling.data, backlog->filling.size);
    backlog->filling.size = 0;
}

void backlog_free(struct backlog *backlog) {
    pool_wait(backlog->pool, &backlog->job);
    buffer_free(&backlog->filling);
    buffer_free(&backlog->sent);
}
