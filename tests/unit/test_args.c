#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>

#include "base/utf8.h"
#include "store/args.h"

struct fixture {
    struct string_pool strings;
    struct arg_store store;
    struct args args;
    struct buffer scratch;
};

static size_t decoded_args;

static int set_up(void **state) {
    struct fixture *f = *state = mem_zalloc(1, sizeof *f);
    arg_store_init(&f->store, &f->strings);
    return 0;
}

static int tear_down(void **state) {
    struct fixture *f = *state;
    args_free(&f->args);
    buffer_free(&f->scratch);
    arg_store_free(&f->store);
    string_pool_free(&f->strings);
    mem_free(f);
    return 0;
}

static string_id id_of(struct fixture *f, const char *text) {
    return string_pool_intern(&f->strings, bytes_of(text));
}

static struct value find(struct fixture *f, row_id set, const char *key) {
    return arg_store_find(&f->store, set, bytes_of(key), &f->scratch);
}

/* The state is a key, and the raw bytes are its text. */
static void decode_text(const struct string_pool *strings, struct bytes state, struct bytes raw,
                        const struct arg_visitor *visitor) {
    (void)strings;
    if (!visitor->only_key.data || bytes_equal(visitor->only_key, state))
        visitor->visit(visitor->context,
                       &(struct arg){.key = state, .type = ARG_STRING, .value = value_text(raw)});
}

/* The raw bytes are a count, and each number below it is an arg named after itself. */
static void decode_numbers(const struct string_pool *strings, struct bytes state, struct bytes raw,
                           const struct arg_visitor *visitor) {
    (void)strings, (void)state;
    int64_t count = 0;
    assert_true(bytes_to_int(raw, &count));
    for (int i = 0; i < count; i++, decoded_args++) {
        char key[16];
        (void)snprintf(key, sizeof key, "%d", i);
        visitor->visit(visitor->context, &(struct arg){bytes_of(key), .value = value_int(i)});
    }
}

static void each_type_reads_back_and_the_last_value_counts(void **state) {
    struct fixture *f = *state;
    args_add_int(&f->args, id_of(f, "int"), 1);
    args_add_uint(&f->args, id_of(f, "uint"), UINT64_MAX);
    args_add_real(&f->args, id_of(f, "real"), 0.25);
    args_add_string(&f->args, id_of(f, "text"), id_of(f, "value"));
    args_add_int(&f->args, id_of(f, "int"), INT64_MIN);
    row_id set = arg_store_commit(&f->store, &f->args);
    assert_int_equal(find(f, set, "int").integer, INT64_MIN);
    assert_int_equal(find(f, set, "uint").integer, -1);
    assert_true(find(f, set, "real").real == 0.25);
    assert_true(bytes_is(find(f, set, "text").bytes, "value"));
    assert_int_equal(find(f, set, "other").type, VALUE_NULL);
    assert_int_equal(find(f, set + 1, "int").type, VALUE_NULL);
    assert_int_equal(find(f, NO_ROW, "int").type, VALUE_NULL);
}

static void equal_sets_share_an_id(void **state) {
    struct fixture *f = *state;
    assert_int_equal(arg_store_commit(&f->store, &f->args), NO_ROW);
    for (int i = 0; i < 6; i++) {
        args_add_int(&f->args, id_of(f, "n"), i % 3);
        assert_int_equal(arg_store_commit(&f->store, &f->args), i % 3);
    }
    arg_store_load(&f->store, 1, &f->args);
    assert_int_equal(arg_store_commit_unique(&f->store, &f->args), 3);
    assert_int_equal(find(f, 3, "n").integer, 1);
}

static void a_decoder_sees_its_final_state_and_its_text_is_mended(void **state) {
    struct fixture *f = *state;
    uint32_t decoder = arg_store_new_decoder(&f->store, decode_text, BYTES("key"));
    args_add_deferred(&f->args, decoder, BYTES("cut \xe2\x82"));
    row_id set = arg_store_commit(&f->store, &f->args);
    buffer_append_char(arg_store_decoder_state(&f->store, decoder), '\xff');
    assert_true(bytes_is(find(f, set, "key" UTF8_REPLACEMENT).bytes, "cut " UTF8_REPLACEMENT));
    assert_int_equal(find(f, set, "key").type, VALUE_NULL);
}

static void searching_wide_sets_in_turn_is_not_quadratic(void **state) {
    enum {
        KEYS = 4000,
        SETS = 2
    };
    struct fixture *f = *state;
    uint32_t decoder = arg_store_new_decoder(&f->store, decode_numbers, NO_BYTES);
    for (int set = 0; set < SETS; set++) {
        args_add_deferred(&f->args, decoder, BYTES("4000"));
        args_add_int(&f->args, id_of(f, "3999"), -set);
        arg_store_commit(&f->store, &f->args);
    }
    for (int i = 0; i < KEYS * SETS; i++) {
        char key[16];
        (void)snprintf(key, sizeof key, "%d", i / SETS);
        assert_int_equal(find(f, (row_id)i % SETS, key).integer,
                         i / SETS == KEYS - 1 ? -(i % SETS) : i / SETS);
    }
    assert_int_equal(find(f, 0, "absent").type, VALUE_NULL);
    assert_in_range(decoded_args, 1, 300 * KEYS * SETS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_type_reads_back_and_the_last_value_counts),
        TEST(equal_sets_share_an_id),
        TEST(a_decoder_sees_its_final_state_and_its_text_is_mended),
        TEST(searching_wide_sets_in_turn_is_not_quadratic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
