#include "store/schema/gpu.h"

DEFINE_TABLE(gpu, GPU_COLUMNS,
             "The GPUs of a Perfetto trace. gpu_inventory also has those of a PyTorch trace.");
DEFINE_TABLE(gpu_counter_group, GPU_COUNTER_GROUP_COLUMNS,
             "The groups that a GPU's driver sorts its counters into.");
DEFINE_TABLE(_gpu_context, GPU_CONTEXT_COLUMNS, "The graphics contexts that render stages ran in.");
DEFINE_TABLE(vulkan_memory_allocations, VULKAN_MEMORY_ALLOCATIONS_COLUMNS,
             "Memory that Vulkan allocated, bound or freed.");
