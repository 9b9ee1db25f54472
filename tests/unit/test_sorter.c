#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "parsers/load/machines.h"
#include "parsers/load/sorter.h"

struct delivery {
    int64_t ts;
    uint32_t tag;
    size_t size;
};

struct fixture {
    struct error error;
    struct pool pool;
    struct source source;
    struct importer importer;
    sorter_sink sink;
    VEC(struct delivery) delivered;
};

static void record(void *context, int64_t ts, struct bytes payload) {
    struct fixture *fixture = context;
    struct delivery delivery = {.ts = ts, .size = payload.size};
    memcpy(&delivery.tag, payload.data + payload.size - sizeof delivery.tag, sizeof delivery.tag);
    VEC_PUSH(&fixture->delivered, delivery);
}

static bool needs_no_trackers(struct machine *machine) {
    return machine;
}

static int set_up(void **state) {
    struct fixture *fixture = *state = mem_zalloc(1, sizeof *fixture);
    pool_init(&fixture->pool, 1);
    struct importer *importer = &fixture->importer;
    *importer = (struct importer){trace_create(), &fixture->error, .pool = &fixture->pool,
                                  .sorter = sorter_create(importer), .equip = needs_no_trackers};
    fixture->source.machine = importer_machine(importer, 0);
    importer_enter_source(importer, &fixture->source);
    fixture->sink = sorter_add_sink(fixture->importer.sorter, record, fixture);
    return 0;
}

static int tear_down(void **state) {
    struct fixture *fixture = *state;
    sorter_destroy(fixture->importer.sorter);
    importer_free(&fixture->importer);
    pool_free(&fixture->pool);
    trace_release(fixture->importer.trace);
    VEC_FREE(&fixture->delivered);
    mem_free(fixture);
    return 0;
}

/* The payload ends with the tag. */
static void push(const struct fixture *fixture, struct sorter_stream *stream, struct delivery event,
                 int64_t rank) {
    size_t size = max_size(event.size, sizeof event.tag);
    char *room = sorter_reserve(stream, fixture->sink, event.ts, rank, size);
    assert_non_null(room);
    memcpy(room + size - sizeof event.tag, &event.tag, sizeof event.tag);
}

static void assert_tags_count_up(struct fixture *fixture, size_t count) {
    sorter_deliver(fixture->importer.sorter);
    assert_int_equal(fixture->delivered.count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(fixture->delivered.items[i].tag, i);
}

static void shuffled_streams_come_out_in_order_and_stable(void **state) {
    enum {
        STREAMS = 5,
        EVENTS = 50000,
        TIMES = 3000
    };
    struct fixture *fixture = *state;
    struct sorter_stream *streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        streams[i] = sorter_add_stream(fixture->importer.sorter);
    for (uint32_t tag = 0; tag < EVENTS; tag++)
        push(fixture, streams[tag % STREAMS],
             (struct delivery){(int64_t)(hash_int(tag) % TIMES), tag}, 0);
    sorter_deliver(fixture->importer.sorter);

    assert_int_equal(fixture->delivered.count, EVENTS);
    struct delivery last[STREAMS] = {0};
    int64_t now = 0;
    VEC_FOR_EACH (&fixture->delivered, event) {
        struct delivery *before = &last[event->tag % STREAMS];
        assert_int_equal(event->ts, hash_int(event->tag) % TIMES);
        assert_true(event->ts >= now);
        assert_true(event->ts > before->ts || event->tag >= before->tag);
        now = event->ts;
        *before = *event;
    }
}

static void ranks_order_the_events_of_one_time(void **state) {
    struct fixture *fixture = *state;
    struct sorter_stream *stream = sorter_add_stream(fixture->importer.sorter);
    push(fixture, stream, (struct delivery){5, 2}, 0);
    push(fixture, stream, (struct delivery){5, 1}, -7);
    sorter_use_ranks(stream);
    push(fixture, stream, (struct delivery){5, 3}, 0);
    push(fixture, stream, (struct delivery){4, 0}, 9);
    assert_tags_count_up(fixture, 4);
}

static void a_stream_keeps_its_turn_in_a_tie(void **state) {
    struct fixture *fixture = *state;
    struct sorter_stream *older = sorter_add_stream(fixture->importer.sorter);
    struct sorter_stream *newer = sorter_add_stream(fixture->importer.sorter);
    push(fixture, older, (struct delivery){2, 2}, 0);
    push(fixture, newer, (struct delivery){1, 0}, 0);
    push(fixture, newer, (struct delivery){2, 1}, 0);
    assert_tags_count_up(fixture, 3);
}

static void extreme_times_and_sizes_survive(void **state) {
    enum {
        LARGER_THAN_A_SLAB = 5 << 20
    };
    struct fixture *fixture = *state;
    struct sorter_stream *stream = sorter_add_stream(fixture->importer.sorter);
    push(fixture, stream, (struct delivery){-INT64_MAX, 9}, 0);
    push(fixture, stream, (struct delivery){0, 0}, 0);
    push(fixture, stream, (struct delivery){INT64_MAX, 2}, 0);
    push(fixture, stream, (struct delivery){0, 1, LARGER_THAN_A_SLAB}, 0);
    assert_tags_count_up(fixture, 3);
    assert_int_equal(fixture->delivered.items[1].size, LARGER_THAN_A_SLAB);
}

#define SORTER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        SORTER_TEST(shuffled_streams_come_out_in_order_and_stable),
        SORTER_TEST(ranks_order_the_events_of_one_time),
        SORTER_TEST(a_stream_keeps_its_turn_in_a_tie),
        SORTER_TEST(extreme_times_and_sizes_survive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
