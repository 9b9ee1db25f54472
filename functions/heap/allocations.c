/* heap_top_allocations: the call stacks that hold or allocated the most, for each heap of each
 * process. Stacks that differ only in their addresses within the same functions are one. */
#include "store/schema/allocations.h"
#include "base/sort.h"
#include "functions/function.h"
#include "functions/stacks/stack_merger.h"
#include "store/schema/tasks.h"

#define TOP_COLUMNS(COLUMN)                                                                     \
    COLUMN(upid, INT, "The process.")                                                           \
    COLUMN(process_name, TEXT, "Its name.")                                                     \
    COLUMN(heap_name, TEXT, "The heap: 'libc.malloc', 'com.android.art' for Java, or another.") \
    COLUMN(rank, INT, "The stack's place in that heap by unreleased_size, from 1.")             \
    COLUMN(churn_rank, INT, "Its place by allocated_size.")                                     \
    COLUMN(unreleased_size, INT, "Its bytes that were not freed. Java reports no frees.")       \
    COLUMN(unreleased_count, INT, "Its allocations that were not freed.")                       \
    COLUMN(allocated_size, INT, "All the bytes that it allocated.")                             \
    COLUMN(allocated_count, INT, "All its allocations.")                                        \
    COLUMN(caller, TEXT, "Its innermost function outside the allocator.")                       \
    COLUMN(caller_mapping, TEXT, "The binary that this function is in.")                        \
    COLUMN(stack, TEXT, "Its functions, innermost first, one on each line; at most 64.")        \
    COLUMN(callsite_id, INT, "A callsite with this stack.")
TABLE_STRUCT(top, TOP_COLUMNS);

enum {
    MAX_RANK = 100,
    MAX_STACK_LINES = 64,
};

enum measure {
    UNRELEASED,
    ALLOCATED,
    MEASURES
};

struct measured {
    int64_t size, count;
    row_id rank;
};

struct stack_totals {
    row_id upid;
    string_id heap;
    row_id callsite;
    struct measured by[MEASURES];
};

typedef VEC(struct stack_totals) totals_list;

/* malloc and its kin, operator new, the standard allocators of C++ and Rust, heapprofd's hooks and
 * the paths by which ART allocates a Java object. */
static bool is_allocator(struct bytes function) {
    static const char *const names[] = {"malloc",   "calloc",         "realloc", "reallocarray",
                                        "memalign", "aligned_alloc",  "valloc",  "pvalloc",
                                        "strdup",   "posix_memalign", "strndup", "__libc_malloc",
                                        "xmalloc",  "xcalloc",        "xrealloc"};
    static const char *const prefixes[] = {"operator new",
                                           "_Znw",
                                           "_Zna",
                                           "je_",
                                           "scudo",
                                           "mi_",
                                           "tc_",
                                           "heapprofd_",
                                           "AHeapProfile_",
                                           "perfetto::profiling::",
                                           "__rust_alloc",
                                           "__rdl_",
                                           "__rust_realloc",
                                           "alloc::alloc::",
                                           "alloc::raw_vec::",
                                           "art_quick_alloc_",
                                           "artAlloc"};
    static const char *const parts[] = {"__libcpp_allocate", "__libcpp_operator_new", ">::allocate",
                                        "art::gc::Heap::Alloc", "art::HeapSampler::"};
    bool found = false;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        found |= bytes_is(function, names[i]);
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        found |= bytes_starts_with(function, prefixes[i]);
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++)
        found |= bytes_contains(function, parts[i]);
    return found;
}

static void add_measured(struct measured *sum, int64_t size, int64_t count) {
    sum->size = saturating_add(sum->size, size);
    sum->count = saturating_add(sum->count, count);
}

static bool add_up(struct table_call *call, const struct stack_calls *calls, totals_list *list) {
    const struct heap_profile_allocation_table *rows = heap_profile_allocation_table(call->trace);
    struct pace pace = {&call->host->interrupt, call->error};
    struct flame_tree tree = {&calls->strings};
    struct stack_merger merger = stack_merger_of(&tree, calls, MERGE_WITHIN_BINARIES);
    struct map heaps = {0};
    struct map places = {0};
    row_id row = 0;
    for (; row < rows->base.row_count && pace_step(&pace); row++) {
        struct stack_totals empty = {
            column_row(&rows->upid, row), column_string(&rows->heap_name, row),
            column_row_below(&rows->callsite_id, row, calls->callsites->base.row_count)};
        row_id place = flame_key_of_pair(&places, flame_key_of_pair(&heaps, empty.upid, empty.heap),
                                         stack_merge(&merger, empty.callsite)) -
                       1;
        if (place == list->count)
            VEC_PUSH(list, empty);
        if (place >= list->count)
            break;
        int64_t size = column_int(&rows->size, row);
        int64_t count = column_int(&rows->count, row);
        add_measured(&list->items[place].by[UNRELEASED], size, count);
        add_measured(&list->items[place].by[ALLOCATED], max_int(size, 0), max_int(count, 0));
    }
    stack_merger_free(&merger);
    flame_tree_free(&tree);
    map_free(&heaps);
    map_free(&places);
    return row == rows->base.row_count;
}

static uint64_t heap_key(const struct stack_totals *totals) {
    return (uint64_t)totals->upid << 32 | totals->heap;
}

static int compare_totals(const void *a, const void *b, void *context) {
    enum measure measure = *(const enum measure *)context;
    const struct stack_totals *first = a;
    const struct stack_totals *second = b;
    if (heap_key(first) != heap_key(second))
        return heap_key(first) < heap_key(second) ? -1 : 1;
    if (first->by[measure].size != second->by[measure].size)
        return first->by[measure].size > second->by[measure].size ? -1 : 1;
    return (first->callsite > second->callsite) - (first->callsite < second->callsite);
}

static void rank_by(totals_list *list, enum measure measure) {
    sort_items(list->items, list->count, sizeof *list->items, compare_totals, &measure);
    VEC_FOR_EACH (list, totals) {
        bool first = totals == list->items || heap_key(totals) != heap_key(totals - 1);
        totals->by[measure].rank = first ? 1 : totals[-1].by[measure].rank + 1;
    }
}

/* NULL if the innermost calls are all the allocator's. */
static const struct stack_call *caller_of(const struct stack_calls *calls, row_id callsite) {
    for (size_t depth = 0; callsite != NO_ROW && depth <= MAX_STACK_LINES; depth++) {
        struct call_span span = stack_calls_at(calls, callsite);
        for (size_t i = 0; i < span.count; i++)
            if (!is_allocator(stack_calls_text(calls, span.items[i].label)))
                return &span.items[i];
        callsite = stack_calls_parent(calls, callsite);
    }
    return NULL;
}

static void write_stack(struct top_table *result, row_id row, const struct stack_calls *calls,
                        row_id callsite) {
    struct buffer text = {0};
    const struct stack_call *caller = caller_of(calls, callsite);
    size_t lines = 0;
    for (; callsite != NO_ROW && lines <= MAX_STACK_LINES;
         callsite = stack_calls_parent(calls, callsite)) {
        struct call_span span = stack_calls_at(calls, callsite);
        for (size_t i = 0; i < span.count && lines <= MAX_STACK_LINES; i++) {
            struct bytes label = stack_calls_text(calls, span.items[i].label);
            if (lines++)
                buffer_append_char(&text, '\n');
            buffer_append(&text, lines > MAX_STACK_LINES ? BYTES("...") : label);
        }
    }
    column_set_text(&result->stack, row, buffer_bytes(&text));
    buffer_free(&text);
    if (caller) {
        stack_calls_set_text(calls, &result->caller, row, caller->label);
        stack_calls_set_text(calls, &result->caller_mapping, row, caller->mapping_name);
    }
}

static void write_totals(struct table_call *call, const struct stack_calls *calls,
                         const struct stack_totals *totals) {
    struct top_table *result = (struct top_table *)call->result;
    row_id row = table_add_row(call->result);
    column_set_row(&result->upid, row, totals->upid);
    column_set_string(&result->process_name, row,
                      column_string(&process_table(call->trace)->name, totals->upid));
    column_set_string(&result->heap_name, row, totals->heap);
    column_set_int(&result->rank, row, totals->by[UNRELEASED].rank);
    column_set_int(&result->churn_rank, row, totals->by[ALLOCATED].rank);
    column_set_int(&result->unreleased_size, row, totals->by[UNRELEASED].size);
    column_set_int(&result->unreleased_count, row, totals->by[UNRELEASED].count);
    column_set_int(&result->allocated_size, row, totals->by[ALLOCATED].size);
    column_set_int(&result->allocated_count, row, totals->by[ALLOCATED].count);
    column_set_row(&result->callsite_id, row, totals->callsite);
    write_stack(result, row, calls, totals->callsite);
}

static void run(struct table_call *call) {
    const struct stack_calls *calls =
        stack_calls_of(call->trace, &call->host->interrupt, call->error);
    totals_list list = {0};
    if (calls && add_up(call, calls, &list) && list.count) {
        rank_by(&list, ALLOCATED);
        rank_by(&list, UNRELEASED);
        VEC_FOR_EACH (&list, totals)
            if (totals->by[UNRELEASED].rank <= MAX_RANK || totals->by[ALLOCATED].rank <= MAX_RANK)
                write_totals(call, calls, totals);
    }
    VEC_FREE(&list);
}

DEFINE_TABLE_FUNCTION(heap_top_allocations,
                      .table = TABLE_DEF(heap_top_allocations, TOP_COLUMNS,
                                         "For each heap of each process, the 100 call stacks with "
                                         "the most unreleased bytes and the 100 that allocated the "
                                         "most."),
                      .module = "android.memory.heap_profile.top_stacks", .needs_trace = true,
                      .cached = true, .run = run);

#define CALLER_COLUMNS(COLUMN)                                                    \
    COLUMN(heap_name, TEXT, "The heap.")                                          \
    COLUMN(caller, TEXT, "The stack's innermost function outside the allocator.") \
    COLUMN(size, INT, "Its bytes that were not freed.")                           \
    COLUMN(count, INT, "Its allocations that were not freed.")
TABLE_STRUCT(caller, CALLER_COLUMNS);

static void run_callers(struct table_call *call) {
    struct caller_table *result = (struct caller_table *)call->result;
    const struct stack_calls *calls =
        stack_calls_of(call->trace, &call->host->interrupt, call->error);
    totals_list list = {0};
    if (!calls || !add_up(call, calls, &list))
        list.count = 0;
    VEC_FOR_EACH (&list, totals) {
        const struct stack_call *caller = caller_of(calls, totals->callsite);
        row_id row = table_add_row(call->result);
        column_set_string(&result->heap_name, row, totals->heap);
        column_set_text(&result->caller, row,
                        caller ? stack_calls_text(calls, caller->lasting_name)
                               : BYTES("[unknown]"));
        column_set_int(&result->size, row, totals->by[UNRELEASED].size);
        column_set_int(&result->count, row, totals->by[UNRELEASED].count);
    }
    VEC_FREE(&list);
}

DEFINE_TABLE_FUNCTION(_allocation_callers,
                      .table = TABLE_DEF(_allocation_callers, CALLER_COLUMNS,
                                         "Every stack that allocated, by its caller."),
                      .needs_trace = true, .cached = true, .run = run_callers);
