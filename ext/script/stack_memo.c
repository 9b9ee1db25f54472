#include "ext/script/stack_memo.h"

#include "base/key_map.h"
#include "ext/session/session.h"
#include "functions/slices/relatives.h"
#include "store/schema/slices.h"

/* Past this, new stacks are not remembered. */
enum {
    MOST_BYTES = 16 << 20,
    BYTES_PER_ANSWER = 128
};

struct ancestor {
    string_id category, name;
    int64_t depth;
};

/* What one subquery has answered so far. */
struct stack_memo {
    struct session *session;
    struct trace *trace;    /* retained; NULL if the subquery's source is no longer ours */
    struct key_map answers; /* from a stack to an sqlite3_value */
    size_t bytes;
    row_list rows;              /* scratch */
    VEC(struct ancestor) stack; /* of the latest slice */
    sqlite3_value *answer;      /* for that stack, or NULL */
};

static struct bytes latest_stack(const struct stack_memo *memo) {
    return (struct bytes){(const char *)memo->stack.items,
                          memo->stack.count * sizeof *memo->stack.items};
}

static void destroy_memo(void *pointer) {
    struct stack_memo *memo = pointer;
    if (memo->session->latest_memo == memo)
        memo->session->latest_memo = NULL;
    VEC_FOR_EACH (&memo->answers.entries, entry)
        sqlite3_value_free(entry->pointer);
    key_map_free(&memo->answers);
    VEC_FREE(&memo->rows);
    VEC_FREE(&memo->stack);
    trace_release(memo->trace);
    session_release(memo->session);
    mem_free(memo);
}

/* NULL if memory runs out. */
static struct stack_memo *memo_of(sqlite3_context *context, struct trace *trace) {
    struct stack_memo *memo = sqlite3_get_auxdata(context, 0);
    if (memo || !(memo = mem_zalloc(1, sizeof *memo)))
        return memo;
    memo->session = session_retain(session_of_call(context));
    if (!names_of_script(memo->session->names, FAMILY_RELATION, STACK_MEMO_SOURCE))
        memo->trace = trace_retain(trace);
    sqlite3_set_auxdata(context, 0, memo, destroy_memo);
    return sqlite3_get_auxdata(context, 0);
}

static bool read_stack(struct stack_memo *memo, struct value id) {
    const struct slice_table *slices = slice_table(memo->trace);
    if (id.type != VALUE_INT || (uint64_t)id.integer >= slices->base.row_count)
        return false;
    unsigned failures = mem_failures();
    memo->rows.count = memo->stack.count = 0;
    slice_add_ancestors(memo->trace, (row_id)id.integer, &memo->rows);
    VEC_FOR_EACH (&memo->rows, row)
        VEC_PUSH(&memo->stack, (struct ancestor){column_string(&slices->category, *row),
                                                 column_string(&slices->name, *row),
                                                 column_int(&slices->depth, *row)});
    return mem_failures() == failures;
}

/* Whatever is wrong with the arguments is for the subquery to report. */
static void recall_stack(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct session *session = session_of_call(context);
    const char *schema = host_read_text(arguments[0]).data;
    struct error ignored;
    ignored.code = ERROR_NONE;
    struct trace *trace =
        session->host.trace_of_call(&session->host, context, &schema, false, &ignored);
    struct stack_memo *memo = trace ? memo_of(context, trace) : NULL;
    bool is_known = memo && memo->trace == trace && read_stack(memo, host_read_value(arguments[1]));
    if (is_known)
        memo->answer = key_map_get_pointer(&memo->answers, latest_stack(memo));
    session->latest_memo = is_known ? memo : NULL;
    sqlite3_result_int(context, is_known && memo->answer);
}

/* Once taken it is gone, so a subquery that has run others cannot give its answer to theirs. */
static struct stack_memo *take_latest_memo(sqlite3_context *context) {
    struct session *session = session_of_call(context);
    struct stack_memo *memo = session->latest_memo;
    session->latest_memo = NULL;
    return memo;
}

static void recalled(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count, (void)arguments;
    const struct stack_memo *memo = take_latest_memo(context);
    if (memo && memo->answer)
        sqlite3_result_value(context, memo->answer);
}

static void remember(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct stack_memo *memo = take_latest_memo(context);
    sqlite3_result_value(context, arguments[0]);
    if (!memo || memo->answer || memo->bytes > MOST_BYTES)
        return;
    struct value value = host_read_value(arguments[0]);
    memo->bytes += BYTES_PER_ANSWER + latest_stack(memo).size +
                   (value.type == VALUE_TEXT || value.type == VALUE_BLOB ? value.bytes.size : 0);
    sqlite3_value *copy = sqlite3_value_dup(arguments[0]);
    if (copy && !key_map_put_pointer(&memo->answers, latest_stack(memo), copy))
        sqlite3_value_free(copy);
}

DEFINE_FUNCTION(_recall_stack,
                .description = "Whether this call's subquery has answered for the slice's stack.",
                .parameters = {{"schema", "STRING", "The trace, or NULL for the statement's."},
                               {"slice_id", "LONG", "The slice."}},
                .returns = "BOOL", .call = recall_stack);
DEFINE_FUNCTION(_recalled, .description = "The answer that _recall_stack has just found.",
                .returns = "ANY", .call = recalled);
DEFINE_FUNCTION(_remember,
                .description = "Keeps and gives the answer that _recall_stack has just missed.",
                .parameters = {{"answer", "ANY", "The subquery."}}, .returns = "ANY",
                .call = remember);
