/* Perfetto's trace manifest: JSON among the files of an archive or a folder, which says what
 * machine each was recorded on, how their clocks relate, and which clock is the timeline. */
#include "parsers/input/json_cursor.h"
#include "parsers/load/format.h"
#include "parsers/load/machines.h"
#include "parsers/load/metadata.h"

enum {
    LARGEST_MANIFEST = 16 << 20
};

struct manifest {
    struct importer *importer;
    struct error *error;
    struct buffer scratch;
};

/* The text of a member's value; absent if the object has none. */
static struct bytes member(struct bytes object, const char *key) {
    struct json json = json_open(object);
    return json_find_member(&json, key) ? json_skip(&json) : NO_BYTES;
}

static struct bytes text_member(struct manifest *manifest, struct bytes object, const char *key) {
    struct json json = json_open(member(object, key));
    struct bytes text = json_string(&json, &manifest->scratch);
    return text.data ? arena_copy(&manifest->importer->arena, text) : NO_BYTES;
}

/* NULL_INT unless it is a whole number. */
static int64_t int_member(struct bytes object, const char *key) {
    int64_t number;
    return bytes_to_int(member(object, key), &number) ? number : NULL_INT;
}

static struct machine *read_machine(struct manifest *manifest, struct bytes object) {
    struct bytes name = text_member(manifest, object, "name");
    if (name.size)
        return importer_named_machine(manifest->importer, name);
    error_set(manifest->error, "a machine needs a name");
    return NULL;
}

static void read_machines(struct manifest *manifest, struct planned_file *file, struct bytes list) {
    struct json json = json_open(list);
    JSON_FOR_EACH_ITEM (&json) {
        struct bytes entry = json_skip(&json);
        int64_t id = int_member(entry, "id");
        struct machine *machine = read_machine(manifest, entry);
        if (id < 0 || id > UINT32_MAX)
            error_set(manifest->error, "a machine's id must be from 0 to 4294967295");
        if (machine && map_put_pointer(&file->machines, (uint64_t)id, machine) &&
            (!file->machine || !id))
            file->machine = machine;
    }
}

static void read_file(struct manifest *manifest, struct bytes entry) {
    struct importer *importer = manifest->importer;
    struct bytes path = text_member(manifest, entry, "path");
    struct bytes machine = member(entry, "machine");
    struct bytes machines = member(entry, "machines");
    struct planned_file *file = arena_alloc(&importer->arena, sizeof *file);
    bytes_take_prefix(&path, "./");
    if (!path.size || key_map_find(&importer->plan.files, path))
        error_set(manifest->error, "each file needs a path of its own");
    else if (machine.data && machines.data)
        error_set(manifest->error, "'%s' has both machine and machines", path.data);
    if (manifest->error->code || !file || !key_map_put_pointer(&importer->plan.files, path, file))
        return;
    file->clock_scope = NO_ROW - (uint32_t)importer->plan.files.entries.count;
    file->is_one_machine = machine.data;
    file->machine = machine.data ? read_machine(manifest, machine) : NULL;
    read_machines(manifest, file, machines);
    if (!file->machine)
        file->machine = importer_machine(importer, 0);
}

static struct planned_file *find_file(struct manifest *manifest, struct bytes path) {
    bytes_take_prefix(&path, "./");
    struct planned_file *file = key_map_get_pointer(&manifest->importer->plan.files, path);
    if (!file)
        error_set(manifest->error, "'%.*s' is not the path of one of its files",
                  BYTES_FORMAT(path));
    return file;
}

static struct machine *machine_of(struct manifest *manifest, const struct planned_file *file,
                                  struct bytes name) {
    if (!name.data && file->machines.count > 1)
        error_set(manifest->error, "a clock in a file of several machines must name its machine");
    if (!name.data)
        return file->machine;
    struct machine *machine = importer_named_machine(manifest->importer, name);
    bool is_declared = machine == file->machine;
    MAP_FOR_EACH (&file->machines, entry)
        is_declared |= entry->pointer == machine;
    if (!is_declared)
        error_set(manifest->error, "'%s' is not a machine of that file", name.data);
    return machine;
}

/* The clock that an object names with `clock` and `machine`. With no name it is the file's own. */
static struct clock_domain *read_clock(struct manifest *manifest, const struct planned_file *file,
                                       struct bytes object) {
    struct bytes name = text_member(manifest, object, "clock");
    struct machine *machine = machine_of(manifest, file, text_member(manifest, object, "machine"));
    uint32_t id = clock_id_of_name(name);
    if (name.data && !id)
        error_set(manifest->error, "'%s' is no clock: use BOOTTIME, MONOTONIC or REALTIME",
                  name.data);
    if (manifest->error->code || !machine)
        return NULL;
    return id ? clock_domain(machine, (struct clock){id})
              : clock_of_file(machine, file->clock_scope);
}

static void read_clocks(struct manifest *manifest, struct bytes entry) {
    struct bytes clocks = member(entry, "clocks");
    struct bytes target = member(clocks, "sync_to");
    struct bytes other_path = text_member(manifest, target, "file");
    int64_t offset = member(clocks, "offset_ns").data ? int_member(clocks, "offset_ns") : 0;
    if (!clocks.data)
        return;
    if (!other_path.data)
        error_set(manifest->error, "clocks needs a sync_to that names a file");
    if (offset == NULL_INT)
        error_set(manifest->error, "offset_ns must be a whole number");
    struct planned_file *file = find_file(manifest, text_member(manifest, entry, "path"));
    struct planned_file *other = find_file(manifest, other_path);
    if (!file || !other)
        return;
    file->is_clockless = !member(clocks, "clock").data;
    clock_relate(read_clock(manifest, file, clocks), read_clock(manifest, other, target), offset);
}

static void read_trace_time(struct manifest *manifest, struct bytes choice) {
    struct bytes path = text_member(manifest, choice, "file");
    if (!member(choice, "clock").data || (!path.data && member(choice, "machine").data)) {
        error_set(manifest->error, "trace_time needs a clock, and a file if it names a machine");
        return;
    }
    struct planned_file on_host = {importer_first_machine(manifest->importer)};
    const struct planned_file *file = path.data ? find_file(manifest, path) : &on_host;
    if (file)
        clock_fix_trace_clock(read_clock(manifest, file, choice));
}

static void read_attributes(struct manifest *manifest, struct bytes attributes) {
    struct importer *importer = manifest->importer;
    struct json json = json_open(attributes);
    JSON_FOR_EACH_MEMBER (&json, key) {
        struct bytes name =
            trace_text(importer->trace,
                       trace_intern_printf(importer->trace, "manifest_attribute.%.*s",
                                           BYTES_FORMAT(json_unescape(key, &manifest->scratch))));
        struct value value = json_peek(&json) == JSON_STRING
                                 ? value_text(json_string(&json, &manifest->scratch))
                                 : json_number(&json);
        if (!key.size || (value.type != VALUE_TEXT && value.type != VALUE_INT))
            error_set(manifest->error, "an attribute needs a name, and text or a whole number");
        metadata_set(importer->host, METADATA_OF_ALL, name, value);
    }
}

static void read_each_file(struct manifest *manifest, struct bytes files,
                           void (*read)(struct manifest *manifest, struct bytes entry)) {
    struct json json = json_open(files);
    JSON_FOR_EACH_ITEM (&json) {
        read(manifest, json_skip(&json));
        if (!importer_poll(manifest->importer))
            break;
    }
}

static void apply(struct importer *importer, struct bytes text) {
    struct manifest manifest = {importer, importer->error};
    struct json whole = json_open(text);
    json_skip_strictly(&whole);
    struct bytes body = member(text, "perfetto_manifest");
    if (whole.fault)
        error_set(importer->error, "%s", json_fault_text(whole.fault));
    else if (int_member(body, "version") != 1)
        error_set(importer->error, "its version must be 1");
    read_each_file(&manifest, member(body, "files"), read_file);
    if (member(body, "trace_time").data)
        read_trace_time(&manifest, member(body, "trace_time"));
    read_each_file(&manifest, member(body, "files"), read_clocks);
    read_attributes(&manifest, member(body, "attributes"));
    buffer_free(&manifest.scratch);
}

static void read_manifest(struct importer *importer, struct input *input) {
    struct merge_plan *plan = &importer->plan;
    struct bytes text = input_fill(input, LARGEST_MANIFEST + 1);
    importer->source->is_manifest = true;
    if (text.size > LARGEST_MANIFEST) {
        error_set(importer->error, "it is larger than 16 MiB");
    } else if (plan->expects_manifest && plan->exists) {
        plan->expects_manifest = false;
    } else if (plan->exists) {
        error_set(importer->error, "it is the second manifest");
    } else if (importer->trace_count) {
        buffer_append(&plan->late_manifest, text);
        error_set(importer->error, "in a pipe, it must come before the traces");
    } else {
        plan->exists = importer->is_merging = true;
        apply(importer, text);
    }
    input_consume(input, text.size);
}

static enum format_match sniff(struct bytes head) {
    struct json json = json_open(head);
    struct bytes key = NO_BYTES;
    return json_peek_char(&json) == '{' && json_enter(&json, '{') &&
                   json_next_member(&json, &key) && bytes_is(key, "perfetto_manifest")
               ? MATCH_CERTAIN
               : MATCH_NONE;
}

DEFINE_FORMAT(perfetto_manifest, .name = "trace manifest", .holds_no_events = true, .sniff = sniff,
              .read = read_manifest);
