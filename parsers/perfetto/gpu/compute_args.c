#include "parsers/perfetto/gpu/compute_args.h"

#include "protos/perfetto/gpu/render_stages.pb.h"
#include "protos/perfetto/packet.pb.h"

static void add_extra(struct args *args, const struct packet *packet, struct bytes message) {
    struct wire_field fields[COMPUTE_ARG_FIELD_LIMIT];
    wire_index(message, fields, COMPUTE_ARG_FIELD_LIMIT);
    string_id key = fields[COMPUTE_ARG_NAME_IID].number
                        ? sequence_string(packet->state, INTERNED_COMPUTE_ARG_NAMES,
                                          fields[COMPUTE_ARG_NAME_IID].value)
                        : trace_intern(packet->trace, fields[COMPUTE_ARG_NAME].bytes);
    string_id text = fields[COMPUTE_ARG_STRING_VALUE_IID].number
                         ? sequence_string(packet->state, INTERNED_DEBUG_ANNOTATION_STRING_VALUES,
                                           fields[COMPUTE_ARG_STRING_VALUE_IID].value)
                         : trace_intern(packet->trace, fields[COMPUTE_ARG_STRING_VALUE].bytes);
    if (!key)
        return;
    if (fields[COMPUTE_ARG_INT_VALUE].number)
        args_add_int(args, key, wire_int64(fields[COMPUTE_ARG_INT_VALUE]));
    else if (fields[COMPUTE_ARG_UINT_VALUE].number)
        args_add_uint(args, key, fields[COMPUTE_ARG_UINT_VALUE].value);
    else if (fields[COMPUTE_ARG_DOUBLE_VALUE].number)
        args_add_real(args, key, wire_real(fields[COMPUTE_ARG_DOUBLE_VALUE]));
    else if (text)
        args_add_string(args, key, text);
}

void compute_args_add_kernel(struct args *args, const struct packet *packet, uint64_t kernel_iid) {
    static const char *const keys[KERNEL_ARGS] = {[KERNEL_NAME] = "kernel_name",
                                                  [KERNEL_DEMANGLED_NAME] = "kernel_demangled_name",
                                                  [KERNEL_ARCH] = "arch"};
    struct trace *trace = packet->trace;
    struct interned *kernel =
        sequence_interned(packet->state, INTERNED_COMPUTE_KERNELS, kernel_iid);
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
        [LAUNCH_GRID_SIZE] = {"launch.grid_size.x", "launch.grid_size.y", "launch.grid_size.z"},
        [LAUNCH_WORKGROUP_SIZE] = {"launch.workgroup_size.x", "launch.workgroup_size.y",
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
