#include "parsers/perfetto/gpu/compute_args.h"

enum {
    INTERNED_STRING_VALUES = 29,
    INTERNED_KERNELS = 1000,
    INTERNED_ARG_NAMES
};
enum {
    KERNEL_NAME = 2,
    KERNEL_DEMANGLED_NAME,
    KERNEL_ARCH,
    KERNEL_ARGS
};
enum {
    LAUNCH_GRID = 1,
    LAUNCH_WORKGROUP,
    LAUNCH_ARGS
};
enum {
    SIZE_X = 1,
    SIZE_Z = 3
};
enum {
    EXTRA_NAME_IID = 1,
    EXTRA_NAME,
    EXTRA_INT,
    EXTRA_UINT,
    EXTRA_REAL,
    EXTRA_STRING,
    EXTRA_STRING_IID,
    EXTRA_FIELDS
};

static void add_extra(struct args *args, const struct packet *packet, struct bytes message) {
    struct wire_field fields[EXTRA_FIELDS];
    wire_index(message, fields, EXTRA_FIELDS);
    string_id key =
        fields[EXTRA_NAME_IID].number
            ? sequence_string(packet->state, INTERNED_ARG_NAMES, fields[EXTRA_NAME_IID].value)
            : trace_intern(packet->trace, fields[EXTRA_NAME].bytes);
    string_id text =
        fields[EXTRA_STRING_IID].number
            ? sequence_string(packet->state, INTERNED_STRING_VALUES, fields[EXTRA_STRING_IID].value)
            : trace_intern(packet->trace, fields[EXTRA_STRING].bytes);
    if (!key)
        return;
    if (fields[EXTRA_INT].number)
        args_add_int(args, key, wire_int64(fields[EXTRA_INT]));
    else if (fields[EXTRA_UINT].number)
        args_add_uint(args, key, fields[EXTRA_UINT].value);
    else if (fields[EXTRA_REAL].number)
        args_add_real(args, key, wire_real(fields[EXTRA_REAL]));
    else if (text)
        args_add_string(args, key, text);
}

void compute_args_add_kernel(struct args *args, const struct packet *packet, uint64_t kernel_iid) {
    static const char *const keys[KERNEL_ARGS] = {[KERNEL_NAME] = "kernel_name",
                                                  [KERNEL_DEMANGLED_NAME] = "kernel_demangled_name",
                                                  [KERNEL_ARCH] = "arch"};
    struct trace *trace = packet->trace;
    struct interned *kernel = sequence_interned(packet->state, INTERNED_KERNELS, kernel_iid);
    if (!kernel)
        return;
    /* The memo is a stored set, so that a kernel is decoded once however often it is launched. */
    if (kernel->memo == NULL_INT) {
        struct args own = {0};
        WIRE_FOR_EACH (field, kernel->message) {
            if (field.number == KERNEL_ARGS)
                add_extra(&own, packet, field.bytes);
            else if (field.number < KERNEL_ARGS && keys[field.number])
                args_add_string(&own, trace_intern_text(trace, keys[field.number]),
                                trace_intern(trace, field.bytes));
        }
        kernel->memo = arg_store_commit(&trace->args, &own);
        args_free(&own);
    }
    arg_store_load(&trace->args, (row_id)kernel->memo, args);
}

void compute_args_add_launch(struct args *args, const struct packet *packet, struct bytes launch) {
    static const char *const keys[LAUNCH_ARGS][SIZE_Z] = {
        [LAUNCH_GRID] = {"launch.grid_size.x", "launch.grid_size.y", "launch.grid_size.z"},
        [LAUNCH_WORKGROUP] = {"launch.workgroup_size.x", "launch.workgroup_size.y",
                              "launch.workgroup_size.z"}};
    WIRE_FOR_EACH (field, launch) {
        if (field.number == LAUNCH_ARGS)
            add_extra(args, packet, field.bytes);
        if (field.number >= LAUNCH_ARGS)
            continue;
        WIRE_FOR_EACH (size, field.bytes)
            if (size.number <= SIZE_Z)
                args_add_uint(
                    args,
                    trace_intern_text(packet->trace, keys[field.number][size.number - SIZE_X]),
                    size.value);
    }
}
