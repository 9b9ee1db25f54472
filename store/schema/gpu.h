/* GPUs, and what their drivers report besides slices and counters. */
#ifndef STORE_SCHEMA_GPU_H
#define STORE_SCHEMA_GPU_H

#include "store/trace.h"

#define GPU_COLUMNS(COLUMN)                                                 \
    COLUMN(id, ID, "The same as ugpu.")                                     \
    COLUMN(ugpu, ID, "The GPU, unique across machines.", .alias_of = "id")  \
    COLUMN(gpu, INT, "Its number on its machine.")                          \
    COLUMN(name, TEXT, "What its driver calls it.")                         \
    COLUMN(vendor, TEXT, "Who made it.")                                    \
    COLUMN(model, TEXT, "The product.")                                     \
    COLUMN(architecture, TEXT, "The design that it is of, such as Ampere.") \
    COLUMN(uuid, TEXT, "Its UUID, in hexadecimal.")                         \
    COLUMN(pci_bdf, TEXT, "Its address on the PCI bus.")                    \
    COLUMN(machine_id, INT, "Its machine.")                                 \
    COLUMN(arg_set_id, ARG_SET, "Whatever else the driver says of it.")
DECLARE_TABLE(gpu, GPU_COLUMNS);

#define GPU_COUNTER_GROUP_COLUMNS(COLUMN)                                           \
    COLUMN(id, ID, "The membership.")                                               \
    COLUMN(group_id, INT, "The group; 0 for a counter that is in no standard one.") \
    COLUMN(track_id, INT, "The counter, in gpu_counter_track.")                     \
    COLUMN(name, TEXT, "The group's name, if the driver gives one.")                \
    COLUMN(description, TEXT, "What the group is about.")
DECLARE_TABLE(gpu_counter_group, GPU_COUNTER_GROUP_COLUMNS);

#define GPU_CONTEXT_COLUMNS(COLUMN)                                \
    COLUMN(id, ID, "The row.")                                     \
    COLUMN(context_id, INT, "The context, as gpu_slice names it.") \
    COLUMN(pid, INT, "The process that owns it.")                  \
    COLUMN(api, TEXT, "OPEN_GL, VULKAN, OPEN_CL, CUDA, HIP or UNDEFINED.")
DECLARE_TABLE(_gpu_context, GPU_CONTEXT_COLUMNS);

#define VULKAN_MEMORY_ALLOCATIONS_COLUMNS(COLUMN)                                       \
    COLUMN(id, ID, "The event.")                                                        \
    COLUMN(arg_set_id, ARG_SET, "Its annotations.")                                     \
    COLUMN(source, TEXT, "DRIVER, DEVICE, GPU_DEVICE_MEMORY, GPU_BUFFER or GPU_IMAGE.") \
    COLUMN(operation, TEXT, "CREATE, DESTROY, BIND, DESTROY_BOUND or ANNOTATIONS.")     \
    COLUMN(timestamp, INT, "When it happened.")                                         \
    COLUMN(upid, INT, "The process.")                                                   \
    COLUMN(device, INT, "The VkDevice.")                                                \
    COLUMN(device_memory, INT, "The VkDeviceMemory.")                                   \
    COLUMN(memory_type, INT, "The index of the device's memory type.")                  \
    COLUMN(heap, INT, "The index of the device's heap.")                                \
    COLUMN(function_name, TEXT, "The Vulkan function that was called.")                 \
    COLUMN(object_handle, INT, "The buffer, image or other object.")                    \
    COLUMN(memory_address, INT, "Where the memory starts.")                             \
    COLUMN(memory_size, INT, "Its size in bytes.")                                      \
    COLUMN(scope, TEXT, "How long a driver's allocation lives: COMMAND, OBJECT, CACHE and so on.")
DECLARE_TABLE(vulkan_memory_allocations, VULKAN_MEMORY_ALLOCATIONS_COLUMNS);

#endif
