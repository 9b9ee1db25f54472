#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "parsers/json/tokenizer.h"

static struct json_tokenizer tokenizer;
static struct json_tokens tokens;

static size_t tokenize(const char *text) {
    return json_tokenize(&tokenizer, bytes_of(text), SIZE_MAX, &tokens);
}

static int clear(void **state) {
    (void)state;
    json_tokenizer_clear(&tokenizer);
    json_tokens_free(&tokens);
    return 0;
}

static void members_come_in_any_order(void **state) {
    (void)state;
    tokenize("{\"dur\": 0.02, \"name\": \"a\\u00e9\", \"tid\": \"io\", \"pid\": 7, \"x\": [{}],"
             " \"ts\": 1715000000123456.130, \"id2\": {\"local\": \"0x1\"}, \"ph\": \"X\"}");
    assert_int_equal(tokens.tokens.count, 1);
    const struct json_token *token = tokens.tokens.items;
    assert_int_equal(token->phase, PH_COMPLETE);
    assert_int_equal(token->ts, 1715000000123456130);
    assert_int_equal(token->dur, 20);
    assert_int_equal(token->thread_ts, NULL_INT);
    assert_int_equal(token->pid.number, 7);
    assert_string_equal(token->tid.name->data, "io");
    assert_string_equal(token->name->data, "a\xc3\xa9");
    assert_null(token->category);
    assert_int_equal(token->flags, EVENT_HAS_PID | EVENT_HAS_TID | EVENT_LOCAL_ID);
    assert_true(bytes_is(tokens.rare_members.items[0].id, "\"0x1\""));
}

static void args_that_differ_in_numbers_share_a_shape(void **state) {
    (void)state;
    tokenize("{\"ph\":\"i\",\"args\":{\"v1\":[12,-0.5]}},{\"ph\":\"i\",\"args\":{\"v1\":[3,4e2]}}");
    assert_ptr_equal(tokens.tokens.items[0].shape, tokens.tokens.items[1].shape);
    assert_string_equal(tokens.tokens.items[0].shape->data, "{\"v1\":[0,0]}");
    assert_true(bytes_is(buffer_bytes(&tokens.numbers), "12 -0.5 3 4e2 "));
    assert_int_equal(tokens.tokens.items[1].numbers_size, strlen("3 4e2 "));
}

static void it_stops_before_a_cut_event_wherever_the_cut_is(void **state) {
    (void)state;
    const char *first = "{\"ph\":\"i\",\"ts\":1},\n";
    const char *text =
        "{\"ph\":\"i\",\"ts\":1},\n{\"ph\":\"X\",\"args\":{\"a\":\"}\\\"\"},\"ts\":12.5}";
    for (size_t size = strlen(first); size < strlen(text); size++) {
        assert_int_equal(json_tokenize(&tokenizer, (struct bytes){text, size}, SIZE_MAX, &tokens),
                         strlen(first));
        assert_int_equal(tokens.tokens.count, 1);
    }
    assert_int_equal(tokenize(text), strlen(text));
    assert_int_equal(tokens.tokens.count, 2);
}

static void stray_quotes_swallow_no_event(void **state) {
    (void)state;
    assert_int_equal(tokenize("{\"ph\":\"i\",\"args\":{\"a\":\"7\" x\"}},\n{\"ph\":\"i\"},\n"
                              "{\"ph\":\"i\",\"args\":{\"a\":\"7\" x\"}}"),
                     0);
    tokenize("{\"ph\":\"i\",\"args\":{\"a\":\"say \"hi\" twice\"}}");
    assert_int_equal(tokens.tokens.items[0].flags, EVENT_BAD_ARGS);
}

static void events_are_found_from_the_middle(void **state) {
    (void)state;
    struct bytes text =
        BYTES("s\":{\"l\":[{\"a\":1},{\"b\":{\"ph\":2}}]}}, {\"ts\":1,\"ph\":\"i\"}");
    assert_int_equal(json_find_event(text, 0), bytes_find(text, "{\"ts"));
    assert_int_equal(json_find_event(text, bytes_find(text, "\"ts")), NOT_FOUND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(members_come_in_any_order, clear),
        cmocka_unit_test_teardown(args_that_differ_in_numbers_share_a_shape, clear),
        cmocka_unit_test_teardown(it_stops_before_a_cut_event_wherever_the_cut_is, clear),
        cmocka_unit_test_teardown(stray_quotes_swallow_no_event, clear),
        cmocka_unit_test(events_are_found_from_the_middle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
