/* What was mapped where, in each process and in the kernel, and so which frame an address is. */
#include "parsers/perf/recording.h"
#include "parsers/symbols/symbolizer.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

enum {
    MISC_IS_DATA = 1 << 13,
    MISC_HAS_BUILD_ID = 1 << 14,
    MMAP2_FILE_SIZE = 24, /* a device and an inode, or a build id */
    MMAP2_FLAGS_SIZE = 8,
    SYMBOL_IS_REMOVED = 1,
};

static struct perf_process *process_of(struct perf_recording *recording, row_id upid) {
    return upid != NO_ROW && VEC_EXTEND(&recording->processes, (size_t)upid + 1)
               ? &recording->processes.items[upid]
               : NULL;
}

static void mark_as_kernel(struct importer *importer, row_id mapping) {
    column_set_int(&stack_profile_mapping_table(importer->trace)->_in_kernel, mapping, 1);
}

static row_id user_mapping_at(struct perf_recording *recording, row_id upid,
                              enum address_space space, uint64_t address) {
    struct perf_process *process = process_of(recording, upid);
    if (!process)
        return NO_ROW;
    row_id mapping = address_map_get(space == SPACE_USER ? &process->mappings : &recording->guests,
                                     address, NO_ROW);
    if (mapping == NO_ROW && space == SPACE_USER && process->inherited)
        mapping = address_map_get(process->inherited, address, NO_ROW);
    if (mapping != NO_ROW)
        return mapping;
    if (!process->has_unmapped)
        process->unmapped = stack_add_named_mapping(recording->importer, NULL_STRING);
    process->has_unmapped = true;
    return process->unmapped;
}

static row_id kernel_mapping_at(struct perf_recording *recording, uint64_t address) {
    row_id mapping = address_map_get(&recording->modules, address, NO_ROW);
    if (mapping == NO_ROW)
        mapping = address_map_get(&recording->kernel, address, recording->unmapped_kernel);
    if (mapping == NO_ROW) {
        mapping = stack_add_named_mapping(recording->importer, NULL_STRING);
        mark_as_kernel(recording->importer, recording->unmapped_kernel = mapping);
    }
    return mapping;
}

row_id perf_frame_at(struct perf_recording *recording, row_id upid, enum address_space space,
                     uint64_t address) {
    struct importer *importer = recording->importer;
    string_id name = recording->no_name;
    row_id mapping;
    if (space == SPACE_KERNEL) {
        mapping = kernel_mapping_at(recording, address);
        name = (string_id)map_get(&recording->mapping_names, mapping, name);
    } else {
        mapping = user_mapping_at(recording, upid, space, address);
    }
    const struct stack_profile_mapping_table *table = stack_profile_mapping_table(importer->trace);
    uint64_t rel_pc = address - (uint64_t)column_int(&table->start, mapping) +
                      (uint64_t)column_int(&table->exact_offset, mapping);
    return stack_frame(importer, mapping, rel_pc, name);
}

static string_id build_id_of(const struct perf_recording *recording, const char *path) {
    string_id key = string_pool_find(&recording->importer->trace->strings, bytes_of(path));
    return key ? (string_id)map_get(&recording->build_ids, key, NULL_STRING) : NULL_STRING;
}

static void map_kernel(struct perf_recording *recording, struct stack_mapping *mapping,
                       struct bytes path, bool of_guest) {
    /* simpleperf's stand-in for BPF programs covers every address, and so hides the kernel. */
    if (bytes_is(path, "[bpf]") && mapping->end - mapping->start == UINT64_MAX)
        return;
    bool is_module = !bytes_starts_with(path, PERF_KERNEL_PATH);
    struct code_origin origin = {is_module ? CODE_KERNEL_MODULE : CODE_KERNEL, recording->host};
    if (!is_module) {
        origin.anchor = mapping->exact_offset; /* perf puts a symbol's address there */
        mapping->exact_offset = 0;
        if (!mapping->build_id)
            mapping->build_id = build_id_of(recording, PERF_KERNEL_PATH);
    }
    row_id row = stack_intern_mapping(recording->importer, mapping);
    mark_as_kernel(recording->importer, row);
    struct address_range range = {mapping->start, mapping->end, row};
    if (of_guest) {
        address_map_put(&recording->guests, range);
        return;
    }
    address_map_put(is_module ? &recording->modules : &recording->kernel, range);
    origin.kernel = recording->kernel_mapping = is_module ? recording->kernel_mapping : row;
    symbolizer_set_origin(recording->importer, row, &origin);
}

static bool has_no_file(struct bytes path) {
    static const char *const names[] = {
        "//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[heap", "[stack", "[anon"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (bytes_starts_with(path, names[i]))
            return true;
    return false;
}

static void map_user(struct perf_recording *recording, struct perf_stamp task,
                     struct stack_mapping *mapping, struct code_origin origin) {
    struct importer *importer = recording->importer;
    struct bytes path = trace_text(importer->trace, mapping->name);
    if (bytes_is(path, "[vdso]") && mapping->end <= UINT32_MAX) {
        /* A 64-bit kernel has another for its 32-bit processes. */
        string_id other = build_id_of(recording, "[vdso32]");
        mapping->build_id = other ? other : mapping->build_id;
        origin.host = HOST_OTHER;
    }
    thread_get_in_process(importer->host, task.tid, task.pid);
    struct perf_process *process = process_of(recording, process_get(importer->host, task.pid));
    if (!process)
        return;
    row_id row = stack_add_mapping(importer, mapping);
    symbolizer_set_origin(importer, row, &origin);
    address_map_put(&process->mappings, (struct address_range){mapping->start, mapping->end, row});
    process->bequest = NULL;
}

bool perf_read_mapping(struct perf_recording *recording, struct perf_record record) {
    struct trace *trace = recording->importer->trace;
    struct bytes body = record.body;
    struct perf_stamp task = perf_take_stamp(&body, HAS_TID);
    struct stack_mapping mapping = {.start = le_take_u64(&body)};
    mapping.end = address_end(mapping.start, le_take_u64(&body));
    mapping.exact_offset = le_take_u64(&body);
    struct bytes file =
        record.type == PERF_MMAP2 ? le_take(&body, MMAP2_FILE_SIZE + MMAP2_FLAGS_SIZE) : NO_BYTES;
    if (!body.size)
        return false;
    struct bytes path = unpadded_text(body);
    mapping.name = trace_intern(trace, path);
    mapping.build_id = (string_id)map_get(&recording->build_ids, mapping.name, NULL_STRING);
    struct code_origin origin = {CODE_AT_OFFSETS, recording->host, .pid = task.pid,
                                 .recorded_ns = recording->modified_ns};
    if (file.data && record.misc & MISC_HAS_BUILD_ID) {
        size_t size = min_size((uint8_t)le_take_u32(&file), PERF_BUILD_ID_SIZE);
        mapping.build_id = stack_build_id(trace, bytes_first(file, size));
    } else {
        le_take_u64(&file);
        origin.inode = le_take_u64(&file);
    }
    if (has_no_file(path))
        origin.kind = record.misc & MISC_IS_DATA ? CODE_NOT_LOOKED_UP : CODE_JIT;
    unsigned mode = record.misc & PERF_MISC_CPU_MODE;
    if (cpu_mode_is_kernel(mode))
        map_kernel(recording, &mapping, path, mode == CPU_MODE_GUEST_KERNEL);
    else
        map_user(recording, task, &mapping, origin);
    return true;
}

/* Code that the kernel makes as it runs, such as a BPF program. */
bool perf_read_kernel_symbol(struct perf_recording *recording, struct bytes body) {
    struct stack_mapping mapping = {.start = le_take_u64(&body)};
    mapping.end = address_end(mapping.start, le_take_u32(&body));
    le_take_u16(&body);
    bool is_removed = le_take_u16(&body) & SYMBOL_IS_REMOVED;
    if (!body.size)
        return false;
    row_id row = NO_ROW;
    if (!is_removed) {
        mapping.name = trace_intern(recording->importer->trace, body);
        row = stack_intern_mapping(recording->importer, &mapping);
        mark_as_kernel(recording->importer, row);
        map_put(&recording->mapping_names, row, mapping.name);
    }
    address_map_put(&recording->modules, (struct address_range){mapping.start, mapping.end, row});
    return true;
}

/* The children that a process forks between two changes to its mappings share one copy of them. */
static const struct address_map *bequest_of(struct perf_recording *recording,
                                            struct perf_process *parent) {
    if (parent->bequest || !parent->mappings.ranges.count)
        return parent->bequest ? parent->bequest : parent->inherited;
    struct address_map *copy = arena_alloc(&recording->importer->arena, sizeof *copy);
    if (!copy || !VEC_PUSH(&recording->bequests, copy))
        return NULL;
    if (parent->inherited)
        address_map_put_all(copy, parent->inherited);
    address_map_put_all(copy, &parent->mappings);
    return parent->bequest = copy;
}

void perf_inherit_mappings(struct perf_recording *recording, row_id upid, row_id parent_upid) {
    struct perf_process *parent = process_of(recording, parent_upid);
    const struct address_map *bequest = parent ? bequest_of(recording, parent) : NULL;
    struct perf_process *child = process_of(recording, upid);
    if (child)
        child->inherited = bequest;
}

void perf_free_mappings(struct perf_recording *recording) {
    VEC_FOR_EACH (&recording->processes, process)
        address_map_free(&process->mappings);
    VEC_FOR_EACH (&recording->bequests, bequest)
        address_map_free(*bequest);
    VEC_FREE(&recording->processes);
    VEC_FREE(&recording->bequests);
    address_map_free(&recording->kernel);
    address_map_free(&recording->modules);
    address_map_free(&recording->guests);
    map_free(&recording->mapping_names);
}
