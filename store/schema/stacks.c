#include "store/schema/stacks.h"

DEFINE_TABLE(stack_profile_mapping, STACK_PROFILE_MAPPING_COLUMNS,
             "The binaries that stack frames are in, once for each place they were loaded at.");
DEFINE_TABLE(stack_profile_frame, STACK_PROFILE_FRAME_COLUMNS,
             "The places in code that call stacks pass through.");
DEFINE_TABLE(stack_profile_callsite, STACK_PROFILE_CALLSITE_COLUMNS,
             "Call stacks, as a forest: each row is a frame and a link to its caller.");
DEFINE_TABLE(
    stack_profile_symbol, STACK_PROFILE_SYMBOL_COLUMNS,
    "The functions and source lines of frames. A frame has several if calls were inlined.");
