/* DeobfuscationMapping packets, as they bear on call stacks: the names that Java methods had before
 * ProGuard or R8 shortened them. A mapping is for one app, and is applied when the load ends. */

#include "base/sort.h"
#include "parsers/perfetto/stacks/callstacks.h"
#include "parsers/perfetto/stacks/symbols.h"
#include "parsers/trackers/stacks/android_package.h"
#include "protos/perfetto/android/deobfuscation.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "store/schema/allocations.h"
#include "store/schema/heaps.h"
#include "store/schema/samples.h"
#include "store/schema/system.h"
#include "store/schema/tasks.h"

/* JIT code lies in a memfd, which does not tell the app. */
#define ANY_PACKAGE ((string_id)UINT32_MAX)

/* One of the methods that share a short name: overloads, or calls inlined into one another. */
struct method {
    string_id name;
    int64_t first_line, last_line, source_line;
    row_id next; /* with the same short name */
};

struct deobfuscator {
    struct importer *importer;
    VEC(struct bytes) mappings;
    string_id *packages; /* by frame */
    /* For the mapping being applied. */
    VEC(struct method) methods;
    struct map firsts, lasts; /* from a short name to places in `methods` */
    VEC(struct bytes) names;  /* scratch */
    struct buffer text;       /* scratch */
};

/* The app that each callsite was seen in. */
struct owners {
    const struct trace *trace;
    struct map by_uid;
    string_id *by_callsite;
};

static void note_owner(const struct owners *owners, row_id callsite, row_id upid) {
    int64_t uid = column_int(&process_table(owners->trace)->android_appid, upid);
    if (callsite != NO_ROW && uid != NULL_INT && !owners->by_callsite[callsite])
        owners->by_callsite[callsite] =
            (string_id)map_get(&owners->by_uid, (uint64_t)uid, NULL_STRING);
}

static void note_threads(const struct owners *owners, const struct column *callsites,
                         const struct column *utids) {
    const struct column *upids = &thread_table(owners->trace)->upid;
    for (row_id row = 0; row < callsites->filled; row++)
        note_owner(owners, column_row(callsites, row), column_row(upids, column_row(utids, row)));
}

/* A frame whose file does not tell its app belongs to the app that ran it. */
static void guess_packages(const struct trace *trace, string_id *by_frame) {
    const struct stack_profile_callsite_table *callsites = stack_profile_callsite_table(trace);
    struct owners owners = {trace, .by_callsite =
                                       mem_zalloc(callsites->base.row_count, sizeof(string_id))};
    if (!owners.by_callsite)
        return;
    const struct package_list_table *apps = package_list_table(trace);
    for (row_id row = apps->base.row_count; row--;)
        map_put(&owners.by_uid, (uint64_t)column_int(&apps->uid, row),
                column_string(&apps->package_name, row));
    const struct heap_profile_allocation_table *heap = heap_profile_allocation_table(trace);
    for (row_id row = 0; row < heap->base.row_count; row++)
        note_owner(&owners, column_row(&heap->callsite_id, row), column_row(&heap->upid, row));
    note_threads(&owners, &_sample_table(trace)->callsite_id, &_sample_table(trace)->utid);
    const struct heap_graph_thread_callsite_table *dumped = heap_graph_thread_callsite_table(trace);
    note_threads(&owners, &dumped->callsite_id, &dumped->utid);
    for (row_id row = callsites->base.row_count; row--;) {
        row_id parent = column_row(&callsites->parent_id, row);
        row_id frame = column_row(&callsites->frame_id, row);
        if (parent != NO_ROW && !owners.by_callsite[parent])
            owners.by_callsite[parent] = owners.by_callsite[row];
        if (frame != NO_ROW && !by_frame[frame])
            by_frame[frame] = owners.by_callsite[row];
    }
    map_free(&owners.by_uid);
    mem_free(owners.by_callsite);
}

static string_id *packages_of_frames(struct trace *trace) {
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(trace);
    string_id *packages = mem_zalloc(frames->base.row_count, sizeof *packages);
    if (!packages)
        return NULL;
    for (row_id frame = 0; frame < frames->base.row_count; frame++) {
        if (bytes_find_char(column_text(&frames->name, frame), '.') == NOT_FOUND)
            continue;
        struct bytes path = column_text(&stack_profile_mapping_table(trace)->name,
                                        column_row(&frames->mapping, frame));
        packages[frame] = trace_intern(trace, android_package_of_path(path));
        if (!packages[frame] && bytes_starts_with(path, "/memfd:"))
            packages[frame] = ANY_PACKAGE;
    }
    guess_packages(trace, packages);
    return packages;
}

static struct bytes qualified(struct buffer *text, struct bytes class_name, struct bytes name) {
    text->size = 0;
    buffer_printf(text, "%.*s.%.*s", BYTES_FORMAT(class_name), BYTES_FORMAT(name));
    return buffer_bytes(text);
}

static void add_method(struct deobfuscator *state, const struct wire_field *class_fields,
                       struct bytes message) {
    struct trace *trace = state->importer->trace;
    struct wire_field fields[MEMBER_RENAME_FIELD_LIMIT];
    wire_index(message, fields, MEMBER_RENAME_FIELD_LIMIT);
    string_id short_name = string_pool_find(
        &trace->strings, qualified(&state->text, class_fields[CLASS_RENAME_OBFUSCATED_NAME].bytes,
                                   fields[MEMBER_RENAME_OBFUSCATED_NAME].bytes));
    if (!short_name)
        return;
    /* A method that was moved in from another class names that class. */
    struct bytes name = wire_text(fields[MEMBER_RENAME_DEOBFUSCATED_NAME]);
    if (bytes_find_char(name, '.') == NOT_FOUND)
        name = qualified(&state->text, class_fields[CLASS_RENAME_DEOBFUSCATED_NAME].bytes, name);
    struct method method = {trace_intern(trace, name),
                            wire_uint32(fields[MEMBER_RENAME_OBFUSCATED_LINE_START]),
                            fields[MEMBER_RENAME_OBFUSCATED_LINE_END].number
                                ? wire_uint32(fields[MEMBER_RENAME_OBFUSCATED_LINE_END])
                                : INT64_MAX,
                            wire_optional(fields[MEMBER_RENAME_SOURCE_LINE_START]), NO_ROW};
    row_id place = (row_id)state->methods.count;
    if (!VEC_PUSH(&state->methods, method))
        return;
    row_id last = map_get_row(&state->lasts, short_name);
    if (last == NO_ROW)
        map_put(&state->firsts, short_name, place);
    else
        state->methods.items[last].next = place;
    map_put(&state->lasts, short_name, place);
}

static int compare_names(const void *a, const void *b, void *unused) {
    (void)unused;
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

/* Every method that a short name may stand for, as "a | b". */
static string_id candidates(struct deobfuscator *state, row_id first) {
    struct trace *trace = state->importer->trace;
    state->names.count = state->text.size = 0;
    for (row_id i = first; i != NO_ROW; i = state->methods.items[i].next)
        VEC_PUSH(&state->names, trace_text(trace, state->methods.items[i].name));
    struct bytes *names = state->names.items;
    sort_items(names, state->names.count, sizeof *names, compare_names, NULL);
    for (size_t i = 0; i < state->names.count; i++)
        if (!i || !bytes_equal(names[i], names[i - 1]))
            buffer_printf(&state->text, "%s%.*s", i ? " | " : "", BYTES_FORMAT(names[i]));
    return trace_intern(trace, buffer_bytes(&state->text));
}

/* A frame with a line number picks out its methods: the outermost, and those inlined into it. */
static void rename_frame(struct deobfuscator *state, row_id frame, row_id first) {
    struct importer *importer = state->importer;
    struct stack_profile_frame_table *frames = stack_profile_frame_table(importer->trace);
    int64_t line = column_int(&stack_profile_symbol_table(importer->trace)->line_number,
                              column_row(&frames->symbol_set_id, frame));
    row_id set = NO_ROW;
    string_id name = NULL_STRING;
    for (row_id i = first; i != NO_ROW && importer_running(importer);
         i = state->methods.items[i].next) {
        const struct method *method = &state->methods.items[i];
        if (line < method->first_line || line > method->last_line)
            continue;
        name = method->name;
        set = stack_add_symbol(importer, set,
                               &(struct stack_symbol){name, NULL_STRING, method->source_line});
    }
    if (set != NO_ROW) {
        stack_mark_inlined(importer, set);
        column_set_row(&frames->symbol_set_id, frame, set);
    }
    column_set_string(&frames->deobfuscated_name, frame, name ? name : candidates(state, first));
}

static void apply_mapping(struct deobfuscator *state, struct bytes mapping) {
    struct trace *trace = state->importer->trace;
    WIRE_FOR_EACH (class, mapping) {
        struct wire_field fields[CLASS_RENAME_FIELD_LIMIT];
        wire_index(class.bytes, fields, ARRAY_COUNT(fields));
        WIRE_FOR_EACH (method, class.number == RENAMES_OBFUSCATED_CLASSES ? class.bytes : NO_BYTES)
            if (method.number == CLASS_RENAME_OBFUSCATED_METHODS &&
                importer_running(state->importer))
                add_method(state, fields, method.bytes);
    }
    string_id package = trace_intern(trace, wire_find(mapping, RENAMES_PACKAGE_NAME).bytes);
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(trace);
    for (row_id frame = 0; state->methods.count && frame < frames->base.row_count &&
                           importer_running(state->importer);
         frame++) {
        row_id first = map_get_row(&state->firsts, column_string(&frames->name, frame));
        if (first != NO_ROW &&
            (state->packages[frame] == package || state->packages[frame] == ANY_PACKAGE))
            rename_frame(state, frame, first);
    }
    state->methods.count = 0;
    map_free(&state->firsts);
    map_free(&state->lasts);
}

static void finish(void *context) {
    struct deobfuscator *state = context;
    state->packages = packages_of_frames(state->importer->trace);
    for (size_t i = 0; state->packages && i < state->mappings.count; i++)
        apply_mapping(state, state->mappings.items[i]);
}

static void destroy(void *context) {
    struct deobfuscator *state = context;
    mem_free(state->packages);
    VEC_FREE(&state->mappings);
    VEC_FREE(&state->methods);
    VEC_FREE(&state->names);
    buffer_free(&state->text);
}

/* It runs while the file is read, so it finishes after the components that add frames. */
static void read_mapping(const struct packet *packet) {
    static const struct component component = {sizeof(struct deobfuscator),
                                               .at[PHASE_NAMES] = finish, .destroy = destroy};
    if (!wire_find(packet->payload, RENAMES_PACKAGE_NAME).bytes.size)
        return;
    struct deobfuscator *state = load_component(packet->importer, &component);
    if (!state)
        return;
    state->importer = packet->importer;
    VEC_PUSH(&state->mappings, arena_copy(&packet->importer->arena, packet->payload));
}

DEFINE_PACKET_HANDLER(frame_deobfuscation, .field = PACKET_DEOBFUSCATION_MAPPING,
                      .read = read_mapping);
