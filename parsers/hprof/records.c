/* The first pass over an .hprof file. After a header come records of a tag, a time and a length.
 * A heap dump record holds smaller ones that have no length, so an unknown tag among them costs the
 * rest of that record. All numbers are big-endian, and ids are 4 or 8 bytes. */
#include <inttypes.h>

#include "base/units.h"
#include "parsers/hprof/objects.h"
#include "parsers/hprof/reader.h"
#include "parsers/load/format.h"
#include "parsers/trackers/process_tracker.h"

DEFINE_STAT(hprof_heap_dump_errors, STAT_ERROR,
            "Stretches of an .hprof file that were skipped for an unknown tag or type.",
            .advice = "The file is damaged, so objects are missing. Dump the heap again.");

DEFINE_STAT(hprof_unread_records, STAT_DATA_LOSS,
            "Records of an .hprof file that are no part of a heap dump, by tag: such as the old "
            "hprof agent's allocation sites (6) and CPU samples (13).",
            .indexed = true);

#define MAGIC "JAVA PROFILE"

enum {
    MAX_VERSION_SIZE = 64,
    OBJECT_ALIGNMENT_BITS = 3,

    RECORD_STRING = 0x01,
    RECORD_LOAD_CLASS = 0x02,
    RECORD_UNLOAD_CLASS = 0x03,
    RECORD_FRAME = 0x04,
    RECORD_STACK = 0x05,
    RECORD_HEAP_SUMMARY = 0x07,
    RECORD_START_THREAD = 0x0a,
    RECORD_END_THREAD = 0x0b,
    RECORD_HEAP_DUMP = 0x0c,
    RECORD_SETTINGS = 0x0e,
    RECORD_HEAP_SEGMENT = 0x1c,
    RECORD_HEAP_END = 0x2c,
};

static void mark_incomplete(struct reader *reader) {
    column_set_int(&reader->hprof.dump.heap.dumps->_incomplete, reader->hprof.dump.id, 1);
}

/* The file names no process. Like Perfetto, take its time as it is, in milliseconds. */
static void begin_dump(struct reader *reader, int64_t elapsed_ms) {
    struct hprof *hprof = &reader->hprof;
    struct machine *machine = reader->importer->host;
    int64_t ms = max_int(reader->start_ms + elapsed_ms, reader->next_ms);
    row_id upid = process_get(machine, 0);
    const struct column *is_taken = &heap_graph_table(machine->trace)->_has_values;
    while (column_int(is_taken, heap_dump_row(machine, upid, ms)) == 1)
        ms++; /* by a dump of another file */
    reader->next_ms = ms + 1;
    heap_dump_init(&hprof->dump, machine, upid, ms);
    hprof->dump.alignment_bits = OBJECT_ALIGNMENT_BITS;
    column_set_int(&hprof->dump.heap.dumps->_has_values, hprof->dump.id, 1);
    hprof->first_object = hprof->dump.heap.objects->base.row_count;
    reader->heap_type = trace_intern_text(machine->trace, "");
    reader->in_dump = true;
}

static void end_dump(struct reader *reader) {
    struct hprof *hprof = &reader->hprof;
    if (hprof->objects.count && importer_poll(reader->importer))
        hprof_write_objects(hprof);
    reader->objects_written += hprof->objects.count;
    heap_dump_free(&hprof->dump);
    map_free(&hprof->class_places);
    VEC_FREE(&hprof->classes);
    VEC_FREE(&hprof->fields);
    VEC_FREE(&hprof->objects);
    VEC_FREE(&hprof->roots);
    VEC_FREE(&hprof->threads);
    buffer_free(&hprof->bodies);
    reader->in_dump = reader->dump_ended = false;
}

static void read_heap(struct reader *reader, uint64_t end) {
    while (reader->input->offset < end && !reader->cut && importer_running(reader->importer)) {
        if (hprof_read_item(reader) || reader->cut)
            continue;
        stats_count(reader->importer->host, &stat_hprof_heap_dump_errors);
        mark_incomplete(reader);
        return;
    }
}

static void read_string(struct reader *reader, struct bytes record) {
    uint64_t id = hprof_take_number(&record, reader->hprof.id_size);
    map_put(&reader->file.name_ids, id, string_pool_intern(&reader->file.names, record));
}

static void read_class_name(struct reader *reader, struct bytes record) {
    struct hprof *hprof = &reader->hprof;
    uint64_t serial = hprof_take_number(&record, SERIAL_SIZE);
    uint64_t id = hprof_take_number(&record, hprof->id_size);
    hprof_take_number(&record, SERIAL_SIZE);
    if (record.size < hprof->id_size)
        return;
    int64_t name_id = (int64_t)hprof_take_number(&record, hprof->id_size);
    map_put(&reader->file.class_names, id, name_id);
    map_put(&reader->file.serial_names, serial, name_id);
    if (!reader->dump_ended)
        hprof_class_place(hprof, id);
}

static void read_frame(struct reader *reader, struct bytes record) {
    size_t id_size = reader->hprof.id_size;
    uint64_t id = hprof_take_number(&record, id_size);
    struct hprof_frame frame = {.method_id = hprof_take_number(&record, id_size)};
    hprof_take_number(&record, id_size); /* the method's signature */
    frame.file_id = hprof_take_number(&record, id_size);
    frame.class_serial = (uint32_t)hprof_take_number(&record, SERIAL_SIZE);
    frame.line = (int32_t)hprof_take_number(&record, 4);
    if (VEC_PUSH(&reader->file.frames, frame))
        map_put(&reader->file.frame_places, id, (int64_t)reader->file.frames.count - 1);
}

static void read_stack(struct reader *reader, struct bytes record) {
    struct hprof_file *file = &reader->file;
    size_t id_size = reader->hprof.id_size;
    uint64_t serial = hprof_take_number(&record, SERIAL_SIZE);
    hprof_take_number(&record, SERIAL_SIZE); /* the thread's */
    size_t count = hprof_take_number(&record, 4);
    count = min_size(count, record.size / id_size);
    if (!VEC_RESERVE(&file->stacks, file->stacks.count + 1 + count))
        return;
    map_put(&file->stack_positions, serial, (int64_t)file->stacks.count);
    VEC_PUSH(&file->stacks, count);
    while (count--)
        VEC_PUSH(&file->stacks, hprof_take_number(&record, id_size));
}

static void (*const record_readers[])(struct reader *reader, struct bytes record) = {
    [RECORD_STRING] = read_string,
    [RECORD_LOAD_CLASS] = read_class_name,
    [RECORD_FRAME] = read_frame,
    [RECORD_STACK] = read_stack,
};

/* Whether a record says nothing that the dump does not. */
static bool is_redundant(uint64_t tag) {
    return tag == RECORD_UNLOAD_CLASS || tag == RECORD_HEAP_SUMMARY || tag == RECORD_SETTINGS ||
           tag == RECORD_START_THREAD || tag == RECORD_END_THREAD;
}

static void read_record(struct reader *reader) {
    uint64_t tag = take_number(reader, 1);
    int64_t elapsed_us = (int64_t)take_number(reader, 4);
    uint64_t length = take_number(reader, 4);
    uint64_t end = reader->input->offset + length;
    if (reader->cut)
        return;
    if (tag == RECORD_HEAP_DUMP || tag == RECORD_HEAP_SEGMENT) {
        if (reader->dump_ended)
            end_dump(reader);
        if (!reader->in_dump)
            begin_dump(reader, reader->objects_written ? elapsed_us * NS_PER_US / NS_PER_MS : 0);
        read_heap(reader, end);
        reader->dump_ended = tag == RECORD_HEAP_DUMP && !reader->cut;
    } else if (tag == RECORD_HEAP_END) {
        reader->dump_ended = reader->in_dump;
    } else if (tag < ARRAY_COUNT(record_readers) && record_readers[tag]) {
        struct bytes record = take(reader, length);
        if (record.size >= reader->hprof.id_size)
            record_readers[tag](reader, record);
    } else if (!is_redundant(tag)) {
        stats_add(reader->importer->host, &stat_hprof_unread_records, (int64_t)tag, 1);
    }
    /* Android's last item may run past the stated end, and then the next record follows it. */
    if (!reader->cut && reader->input->offset < end)
        reader->cut = !input_skip(reader->input, end - reader->input->offset);
}

static bool read_header(struct reader *reader) {
    struct importer *importer = reader->importer;
    struct bytes head = bytes_first(input_fill(reader->input, MAX_VERSION_SIZE), MAX_VERSION_SIZE);
    take(reader, bytes_take_until(&head, '\0').size + 1);
    uint64_t id_size = take_number(reader, 4);
    reader->start_ms = (int64_t)(take_number(reader, 8) & INT64_MAX / 2);
    if (reader->cut)
        return error_set(importer->error, "the .hprof file ends inside its header");
    if (id_size != 4 && id_size != 8)
        return error_set(importer->error,
                         "the .hprof header gives ids %" PRIu64 " bytes, not 4 or 8: the file is "
                         "damaged, or in the text format",
                         id_size);
    reader->hprof.id_size = id_size;
    return true;
}

static void free_file(struct hprof_file *file) {
    string_pool_free(&file->names);
    map_free(&file->name_ids);
    map_free(&file->class_names);
    map_free(&file->serial_names);
    map_free(&file->frame_places);
    map_free(&file->stack_positions);
    VEC_FREE(&file->frames);
    VEC_FREE(&file->stacks);
}

static void read_hprof(struct importer *importer, struct input *input) {
    struct reader reader = {.importer = importer, .input = input};
    reader.hprof.file = &reader.file;
    if (!read_header(&reader))
        return;
    while (!reader.cut && importer_running(importer) && input_fill(input, 1).size)
        read_record(&reader);
    /* A file that stops between two segments lacks the record that ends them. */
    bool is_partial = reader.in_dump && !reader.dump_ended;
    if (reader.cut || is_partial)
        stats_count(importer->host, &stat_trace_truncated);
    if (is_partial)
        mark_incomplete(&reader);
    end_dump(&reader);
    if (importer_poll(importer) && !reader.objects_written)
        error_set(importer->error, reader.cut ? "the .hprof file ends before its first object"
                                              : "the .hprof file holds no heap dump");
    free_file(&reader.file);
    map_free(&reader.byte_arrays);
}

static enum format_match sniff_hprof(struct bytes head) {
    return bytes_starts_with(head, MAGIC) ? MATCH_CERTAIN : MATCH_NONE;
}

DEFINE_FORMAT(art_hprof, .name = "Java .hprof", .sniff = sniff_hprof, .read = read_hprof);
