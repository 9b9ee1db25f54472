/* Call stacks, as CPU and memory profiles share them. A stack is a callsite: a frame and the
 * callsite that called it. A callsite always comes after its parent. */
#ifndef STORE_SCHEMA_STACKS_H
#define STORE_SCHEMA_STACKS_H

#include "store/trace.h"

#define STACK_PROFILE_MAPPING_COLUMNS(COLUMN)                                            \
    COLUMN(id, ID, "The mapping.")                                                       \
    COLUMN(build_id, TEXT, "The binary's build id, in hex; empty if unknown.")           \
    COLUMN(exact_offset, INT, "The offset in the file at which the mapping begins.")     \
    COLUMN(start_offset, INT, "The offset of the ELF header in the file, as in an APK.") \
    COLUMN(start, INT, "Its first address.")                                             \
    COLUMN(end, INT, "The address after its last.")                                      \
    COLUMN(load_bias, INT, "What turns a file offset into an address in the binary.")    \
    COLUMN(name, TEXT, "The path of the binary.")                                        \
    COLUMN(_in_kernel, INT, "1 if the profile says that it is kernel code.", .hidden = true)
DECLARE_TABLE(stack_profile_mapping, STACK_PROFILE_MAPPING_COLUMNS);

#define STACK_PROFILE_FRAME_COLUMNS(COLUMN)                                                    \
    COLUMN(id, ID, "The frame.")                                                               \
    COLUMN(name, TEXT, "Its function as recorded, perhaps mangled; empty or NULL if unknown.") \
    COLUMN(mapping, INT, "The binary that it is in, in stack_profile_mapping.")                \
    COLUMN(rel_pc, INT, "Its address within that binary.")                                     \
    COLUMN(symbol_set_id, INT, "Its rows of stack_profile_symbol, if it has any.")             \
    COLUMN(deobfuscated_name, TEXT, "Its name before ProGuard or R8 shortened it.")            \
    COLUMN(type, TEXT, "The kind of code, such as native, kernel or jit, where recorded.")
DECLARE_TABLE(stack_profile_frame, STACK_PROFILE_FRAME_COLUMNS);

#define STACK_PROFILE_CALLSITE_COLUMNS(COLUMN)                  \
    COLUMN(id, ID, "The callsite.")                             \
    COLUMN(depth, INT, "How many callers it has: 0 at a root.") \
    COLUMN(parent_id, INT, "The callsite of its caller.")       \
    COLUMN(frame_id, INT, "Its innermost frame.")
DECLARE_TABLE(stack_profile_callsite, STACK_PROFILE_CALLSITE_COLUMNS);

/* The rows of a set are consecutive, and the set's id is that of the first. */
#define STACK_PROFILE_SYMBOL_COLUMNS(COLUMN)                                               \
    COLUMN(id, ID, "The symbol.")                                                          \
    COLUMN(symbol_set_id, INT, "Shared by the functions at one address, innermost first.") \
    COLUMN(name, TEXT, "The function.")                                                    \
    COLUMN(source_file, TEXT, "The file that defines it.")                                 \
    COLUMN(line_number, INT, "The line in that file.")                                     \
    COLUMN(inlined, INT, "1 if it is known to be inlined into the next symbol of its set.")
DECLARE_TABLE(stack_profile_symbol, STACK_PROFILE_SYMBOL_COLUMNS);

#endif
