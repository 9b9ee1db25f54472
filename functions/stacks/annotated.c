/* A call stack of an Android app, with how each Java frame ran and which frames are only the
 * runtime's plumbing.
 *
 *     SELECT depth, annotation FROM experimental_annotated_callstack(42);
 */
#include "functions/function.h"
#include "store/schema/symbols.h"

#define ANNOTATED_COLUMNS(COLUMN)                                                            \
    COLUMN(id, INT, "The callsite.")                                                         \
    COLUMN(depth, INT, "How many callers it has.")                                           \
    COLUMN(parent_id, INT, "The callsite of its caller.")                                    \
    COLUMN(frame_id, INT, "Its frame.")                                                      \
    COLUMN(annotation, TEXT,                                                                 \
           "interp, jit or aot for Java; common-frame or common-frame-interp for ART's own " \
           "frames below Java; otherwise NULL.")
TABLE_STRUCT(annotated, ANNOTATED_COLUMNS);

#define PLUMBING "common-frame"

/* What the callers of a frame have been. */
struct callers {
    bool has_java;
    bool ends_in_jni; /* the frame is a native method, and so of interest wherever it is */
};

static bool starts_with_any(struct bytes text, const char *const *prefixes) {
    while (*prefixes && !bytes_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

/* NULL if the file holds no Java. */
static const char *java_mode(struct bytes path) {
    static const char *const caches[] = {"/memfd:jit-cache", "/memfd:jit-zygote-cache", NULL};
    static const char *const bytecode[] = {".dex", ".vdex", ".jar", ".apk", NULL};
    static const char *const compiled[] = {".oat", ".odex", NULL};
    if (starts_with_any(path, caches))
        return "jit";
    struct bytes extension = bytes_after(path, bytes_find_last_char(path, '.'));
    if (starts_with_any(extension, bytecode))
        return "interp";
    return starts_with_any(extension, compiled) ? "aot" : NULL;
}

static const char *annotate(struct callers *callers, struct bytes name, struct bytes path) {
    static const char *const runtimes[] = {"/libart.so", "/libartd.so", NULL};
    static const char *const interpreters[] = {
        "nterp_", "Nterp", "ExecuteNterp", "ExecuteSwitchImpl", "_ZN3art11interpreter", NULL};
    if (callers->ends_in_jni) {
        *callers = (struct callers){.has_java = true};
        return NULL;
    }
    callers->ends_in_jni = bytes_is(name, "art_jni_trampoline");
    if (callers->ends_in_jni)
        return PLUMBING;
    const char *mode = java_mode(path);
    callers->has_java |= mode != NULL;
    if (mode || !callers->has_java ||
        !starts_with_any(bytes_after(path, bytes_find_last_char(path, '/')), runtimes))
        return mode;
    return starts_with_any(name, interpreters) ? PLUMBING "-interp" : PLUMBING;
}

static void run_annotated(struct table_call *call) {
    const struct stack_profile_callsite_table *callsites =
        stack_profile_callsite_table(call->trace);
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(call->trace);
    struct annotated_table *result = (struct annotated_table *)call->result;
    struct value leaf = host_read_value(call->arguments[0]);
    if (leaf.type == VALUE_NULL ||
        !symbols_resolve(call->trace, &call->host->interrupt, call->error))
        return;
    if (leaf.type != VALUE_INT || (uint64_t)leaf.integer >= callsites->base.row_count) {
        error_set(call->error, "callsite_id is not an id in stack_profile_callsite");
        return;
    }
    for (row_id at = (row_id)leaf.integer; at != NO_ROW;
         at = column_row_below(&callsites->parent_id, at, at)) {
        row_id row = table_add_row(&result->base);
        column_set_row(&result->id, row, at);
        column_set_int(&result->depth, row, column_int(&callsites->depth, at));
        column_set_int(&result->parent_id, row, column_int(&callsites->parent_id, at));
        column_set_int(&result->frame_id, row, column_int(&callsites->frame_id, at));
    }
    struct callers callers = {0};
    for (row_id row = result->base.row_count; row--;) {
        row_id frame = column_row(&result->frame_id, row);
        struct bytes path = column_text(&stack_profile_mapping_table(call->trace)->name,
                                        column_row(&frames->mapping, frame));
        column_set_text(&result->annotation, row,
                        bytes_of(annotate(&callers, column_text(&frames->name, frame), path)));
    }
}

DEFINE_TABLE_FUNCTION(
    experimental_annotated_callstack,
    .table = TABLE_DEF(experimental_annotated_callstack, ANNOTATED_COLUMNS,
                       "The frames of one call stack, innermost first, with how ART ran each."),
    .parameters = {{"callsite_id", "LONG", "The call stack."}}, .needs_trace = true,
    .usual_rows = 32, .run = run_annotated);
