#include "parsers/hprof/threads.h"

#include "parsers/hprof/classes.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

static row_id frame_row(struct hprof *hprof, const struct hprof_frame *frame) {
    struct importer *importer = hprof->dump.machine->importer;
    struct trace *trace = importer->trace;
    uint64_t class_name = (uint64_t)map_get(&hprof->file->serial_names, frame->class_serial, 0);
    struct bytes class = trace_text(trace, hprof_source_name(hprof, hprof_name(hprof, class_name)));
    struct bytes method = hprof_name(hprof, frame->method_id);
    struct stack_symbol symbol = {
        .name = trace_intern_printf(trace, "%.*s.%.*s", BYTES_FORMAT(class), BYTES_FORMAT(method)),
        .source_file = trace_intern(trace, hprof_name(hprof, frame->file_id)),
        .line = frame->line > 0 ? frame->line : NULL_INT};
    return stack_source_frame(importer, stack_intern_named_mapping(importer, BYTES("java")),
                              &symbol);
}

static row_id callsite_of(struct hprof *hprof, size_t position) {
    const struct hprof_file *file = hprof->file;
    struct importer *importer = hprof->dump.machine->importer;
    const uint64_t *stack = &file->stacks.items[position];
    row_id callsite = NO_ROW;
    for (uint64_t i = stack[0]; i > 0 && importer_running(importer); i--) {
        row_id place = map_get_row(&file->frame_places, stack[i]);
        if (place != NO_ROW)
            callsite =
                stack_callsite(importer, callsite, frame_row(hprof, &file->frames.items[place]));
    }
    return callsite;
}

/* The file has no ids of the system's, so a thread's tid is Java's own. */
static row_id thread_row(struct hprof *hprof, const struct hprof_thread *thread) {
    const struct heap *heap = &hprof->dump.heap;
    struct machine *machine = hprof->dump.machine;
    row_id object = heap_dump_find(&hprof->dump, thread->object_id);
    int64_t tid = heap_primitive(heap, object, heap_name(heap, "java.lang.Thread.tid"));
    row_id utid = thread_get_in_upid(machine, tid > 0 ? tid : thread->serial, hprof->dump.upid);
    row_id name = heap_follow(heap, object, heap_name(heap, "java.lang.Thread.name"));
    thread_set_name(
        machine, utid,
        column_string(&heap->data->value_string, column_row(&heap->objects->object_data_id, name)),
        THREAD_NAME_OTHER);
    return utid;
}

void hprof_write_threads(struct hprof *hprof) {
    struct heap_graph_thread_callsite_table *rows =
        heap_graph_thread_callsite_table(hprof->dump.heap.trace);
    VEC_FOR_EACH (&hprof->threads, thread) {
        int64_t position = map_get(&hprof->file->stack_positions, thread->stack_serial, -1);
        /* A stack is one thread's, so a file cannot have one decoded over and over. */
        map_remove(&hprof->file->stack_positions, thread->stack_serial);
        row_id row = table_add_row(&rows->base);
        column_set_row(&rows->heap_graph_id, row, hprof->dump.id);
        column_set_row(&rows->utid, row, thread_row(hprof, thread));
        if (position >= 0)
            column_set_row(&rows->callsite_id, row, callsite_of(hprof, (size_t)position));
    }
}
