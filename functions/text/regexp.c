/* regexp, regexp_extract and regexp_replace_simple, on PCRE2.
 *
 *     SELECT regexp_extract(name, 'tid: (\d+)') FROM slice WHERE regexp('^lock', name, 'i');
 *
 * A constant pattern is compiled once per statement. Text is UTF-8, and bytes that are not valid
 * match nothing. A pattern that backtracks without end runs into a limit, which is an error.
 */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/buffer.h"
#include "functions/function.h"

enum {
    MAX_MATCH_STEPS = 10000000,
    MAX_MATCH_HEAP_KB = 64 * 1024,
    MESSAGE_SIZE = 128
};

struct pattern {
    pcre2_general_context *memory;
    pcre2_match_context *limits;
    pcre2_code *code;
    pcre2_match_data *match;
    uint32_t options;
};

static void *allocate(size_t size, void *unused) {
    (void)unused;
    return mem_alloc(size, 1);
}

static void release(void *block, void *unused) {
    (void)unused;
    mem_free(block);
}

static void pattern_free(void *pointer) {
    struct pattern *pattern = pointer;
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    pcre2_match_context_free(pattern->limits);
    pcre2_general_context_free(pattern->memory);
    mem_free(pattern);
}

static void fail(sqlite3_context *context, const char *what, int status) {
    PCRE2_UCHAR message[MESSAGE_SIZE] = "";
    pcre2_get_error_message(status, message, sizeof message);
    function_fail(context, "%s: %s", what, (const char *)message);
}

static bool compile(sqlite3_context *context, struct pattern *pattern, struct bytes source) {
    pattern->memory = pcre2_general_context_create(allocate, release, NULL);
    if (!pattern->memory)
        return false;
    pattern->limits = pcre2_match_context_create(pattern->memory);
    pcre2_compile_context *settings = pcre2_compile_context_create(pattern->memory);
    if (pattern->limits && settings) {
        pcre2_set_match_limit(pattern->limits, MAX_MATCH_STEPS);
        pcre2_set_heap_limit(pattern->limits, MAX_MATCH_HEAP_KB);
        int status = 0;
        size_t offset = 0;
        pattern->code = pcre2_compile((PCRE2_SPTR)source.data, source.size,
                                      pattern->options | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
                                          PCRE2_NEVER_BACKSLASH_C,
                                      &status, &offset, settings);
        if (!pattern->code)
            fail(context, "bad pattern", status);
    }
    pcre2_compile_context_free(settings);
    if (pattern->code)
        pattern->match = pcre2_match_data_create_from_pattern(pattern->code, pattern->memory);
    return pattern->match != NULL;
}

/* The pattern in that argument, which SQLite owns. NULL if any argument is, or after an error. */
static struct pattern *pattern_of(sqlite3_context *context, int count, sqlite3_value **arguments,
                                  int position, uint32_t options) {
    for (int i = 0; i < count; i++)
        if (!host_read_text(arguments[i]).data)
            return NULL;
    struct pattern *pattern = sqlite3_get_auxdata(context, position);
    if (pattern && pattern->options == options)
        return pattern;
    pattern = mem_zalloc(1, sizeof *pattern);
    if (!pattern)
        return NULL;
    pattern->options = options;
    if (!compile(context, pattern, host_read_text(arguments[position]))) {
        pattern_free(pattern);
        return NULL;
    }
    /* If SQLite has no memory to keep it, it frees it at once. */
    sqlite3_set_auxdata(context, position, pattern, pattern_free);
    pattern = sqlite3_get_auxdata(context, position);
    if (!pattern)
        mem_note_failure();
    return pattern;
}

/* As pcre2_match, and any failure but finding no match becomes the function's error. */
static int search(sqlite3_context *context, struct pattern *pattern, struct bytes text) {
    int groups = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.size, 0, 0, pattern->match,
                             pattern->limits);
    if (groups < PCRE2_ERROR_NOMATCH)
        fail(context, "cannot match", groups);
    return groups;
}

static void test(sqlite3_context *context, struct pattern *pattern, sqlite3_value *input) {
    if (!pattern)
        return;
    int groups = search(context, pattern, host_read_text(input));
    if (groups >= PCRE2_ERROR_NOMATCH)
        sqlite3_result_int(context, groups > 0);
}

static void matches(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct bytes flags = count > 2 ? host_read_text(arguments[2]) : NO_BYTES;
    uint32_t options = 0;
    for (size_t i = 0; i < flags.size; i++) {
        if (flags.data[i] != 'i' && flags.data[i] != 'c') {
            function_fail(context, "the flags are i and c, not '%.*s'", BYTES_FORMAT(flags));
            return;
        }
        options = flags.data[i] == 'i' ? PCRE2_CASELESS : 0;
    }
    test(context, pattern_of(context, count, arguments, 0, options), arguments[1]);
}

DEFINE_FUNCTION(regexp,
                .description = "Whether a regular expression matches some part of the text.",
                .parameters = {{"pattern", "STRING", "The regular expression."},
                               {"input", "STRING", "The text."},
                               {"flags", "STRING", "i to ignore case, c to heed it.",
                                .optional = true}},
                .returns = "BOOL", .pure = true, .call = matches);

static void matches_as_operator(sqlite3_context *context, int count, sqlite3_value **arguments) {
    test(context, pattern_of(context, count, arguments, 1, 0), arguments[0]);
}

DEFINE_FUNCTION(_regexp_operator,
                .description = "A script's REGEXP operator, where the host has its own regexp.",
                .parameters = {{"input", "STRING", "The text."},
                               {"pattern", "STRING", "The regular expression."}},
                .returns = "BOOL", .pure = true, .call = matches_as_operator);

static void extract(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct pattern *pattern = pattern_of(context, count, arguments, 1, 0);
    if (!pattern)
        return;
    if (pcre2_get_ovector_count(pattern->match) > 2) {
        function_fail(context, "the pattern has more than one group");
        return;
    }
    struct bytes text = host_read_text(arguments[0]);
    int groups = search(context, pattern, text);
    if (groups <= 0)
        return;
    const size_t *range = pcre2_get_ovector_pointer(pattern->match);
    if (groups > 1 && range[3] > range[2])
        range += 2;
    host_return_value(context, value_text(bytes_after(bytes_first(text, range[1]), range[0])));
}

DEFINE_FUNCTION(regexp_extract,
                .description = "What the pattern's group matched first, or the whole match if "
                               "there is no group or it matched nothing. NULL without a match.",
                .parameters = {{"input", "STRING", "The text."},
                               {"regex", "STRING", "A regular expression with at most one group."}},
                .returns = "STRING", .pure = true, .call = extract);

static void replace(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct pattern *pattern = pattern_of(context, count, arguments, 1, 0);
    if (!pattern)
        return;
    struct bytes text = host_read_text(arguments[0]);
    struct bytes replacement = host_read_text(arguments[2]);
    size_t limit =
        (size_t)sqlite3_limit(sqlite3_context_db_handle(context), SQLITE_LIMIT_LENGTH, -1);
    struct buffer out = {0};
    size_t size = min_size(text.size + replacement.size + 1, limit);
    int status = PCRE2_ERROR_NOMEMORY;
    /* The first try reports the size that a second needs. */
    for (int tries = 0; tries < 2 && status == PCRE2_ERROR_NOMEMORY && size <= limit; tries++) {
        char *room = buffer_room(&out, size);
        if (room)
            status = pcre2_substitute(pattern->code, (PCRE2_SPTR)text.data, text.size, 0,
                                      PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH |
                                          PCRE2_SUBSTITUTE_UNSET_EMPTY,
                                      pattern->match, pattern->limits, (PCRE2_SPTR)replacement.data,
                                      replacement.size, (PCRE2_UCHAR *)room, &size);
    }
    if (status >= 0)
        host_return_value(context, value_text((struct bytes){out.data, size}));
    else
        fail(context, "cannot replace", status);
    buffer_free(&out);
}

DEFINE_FUNCTION(regexp_replace_simple, .description = "The text with every match replaced.",
                .parameters = {{"input", "STRING", "The text."},
                               {"regex", "STRING", "The regular expression."},
                               {"replacement", "STRING",
                                "What to put in: $1 is the first group, and $$ a dollar sign."}},
                .returns = "STRING", .pure = true, .call = replace);
