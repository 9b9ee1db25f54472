/* The names that an app has given its Vulkan objects. */
#ifndef PARSERS_PERFETTO_GPU_VULKAN_H
#define PARSERS_PERFETTO_GPU_VULKAN_H

#include "parsers/load/importer.h"

/* Values of VkObjectType. */
enum vulkan_object_type {
    VULKAN_COMMAND_BUFFER = 6,
    VULKAN_RENDER_PASS = 18,
    VULKAN_FRAMEBUFFER = 24,
};

/* The latest name so far, or NULL_STRING. A handle means something only in its own process. `pid`
 * is 0 if that is not known. */
string_id vulkan_object_name(struct machine *machine, int64_t pid, enum vulkan_object_type type,
                             uint64_t handle);

#endif
