/* The samples of CPU profiles. Those with a time are all rows of `_sample`, whatever their format;
 * perf_sample, stack_sample and their kin are views of it. */
#ifndef STORE_SCHEMA_SAMPLES_H
#define STORE_SCHEMA_SAMPLES_H

#include "store/trace.h"

/* The source of the samples in perf_sample. */
#define SAMPLE_SOURCE_PERF "linux.perf"

/* The unit of weights that say how many samples one stands for. */
#define SAMPLE_UNIT "samples"

/* The `type` of a frame that is a whole function of a script. Such functions are told apart by
 * where they are defined: their symbol has the file and line, and `rel_pc` is the column. */
#define FRAME_TYPE_SCRIPT "js"

#define SAMPLE_COLUMNS(COLUMN)                                                         \
    COLUMN(id, ID, "The sample.")                                                      \
    COLUMN(ts, INT, "When it was taken.")                                              \
    COLUMN(source, TEXT, "The profiler.")                                              \
    COLUMN(utid, INT, "The thread.")                                                   \
    COLUMN(ucpu, INT, "The CPU.")                                                      \
    COLUMN(cpu, INT, "Its number on its machine.")                                     \
    COLUMN(cpu_mode, TEXT, "kernel, user and so on.")                                  \
    COLUMN(callsite_id, INT, "The call stack.")                                        \
    COLUMN(unwind_error, TEXT, "Why the stack is incomplete.")                         \
    COLUMN(session_id, INT, "Its row of _sample_session.")                             \
    COLUMN(process_priority, INT, "Chrome's priority for the process.")                \
    COLUMN(task_context_id, INT, "Its row of stack_sample_task_context.")              \
    COLUMN(execution_context_id, INT, "Its row of stack_sample_execution_context.")    \
    COLUMN(timebase, TEXT, "The event that triggered it.")                             \
    COLUMN(weight, REAL, "How much of that event it stands for, if the profile says.") \
    COLUMN(weight_unit, TEXT, "The unit of that.")                                     \
    COLUMN(cpu_dur, INT, "The CPU time that it stands for, if sampling was by time.")  \
    COLUMN(profiles_cpu, INT, "1 if it has a stack, and its timebase measures execution.")
DECLARE_TABLE(_sample, SAMPLE_COLUMNS);

#define SAMPLE_COUNTER_COLUMNS(COLUMN)    \
    COLUMN(sample_id, INT, "The sample.") \
    COLUMN(counter_id, INT, "A counter value that was read with it.")
DECLARE_TABLE(_sample_counter, SAMPLE_COUNTER_COLUMNS);

#define SAMPLE_SESSION_COLUMNS(COLUMN)                                       \
    COLUMN(id, ID, "The session.")                                           \
    COLUMN(source, TEXT, "The profiler.")                                    \
    COLUMN(timebase_unit, TEXT, "The unit of the event that it sampled on.") \
    COLUMN(cmdline, TEXT, "The command that recorded it.")                   \
    COLUMN(has_stacks, INT, "1 if any of its samples has a call stack.")
DECLARE_TABLE(_sample_session, SAMPLE_SESSION_COLUMNS);

#define TASK_CONTEXT_COLUMNS(COLUMN)                            \
    COLUMN(id, ID, "The context.")                              \
    COLUMN(upid, INT, "The process, if the profile names one.") \
    COLUMN(utid, INT, "The thread, if the profile names one.")  \
    COLUMN(async_context_id, INT, "The coroutine or the like, in stack_sample_async_context.")
DECLARE_TABLE(stack_sample_task_context, TASK_CONTEXT_COLUMNS);

#define EXECUTION_CONTEXT_COLUMNS(COLUMN)                   \
    COLUMN(id, ID, "The context.")                          \
    COLUMN(ucpu, INT, "The CPU, if the profile names one.") \
    COLUMN(cpu_mode, TEXT, "user, kernel, hypervisor, guest_user or guest_kernel.")
DECLARE_TABLE(stack_sample_execution_context, EXECUTION_CONTEXT_COLUMNS);

#define ASYNC_CONTEXT_COLUMNS(COLUMN)                                      \
    COLUMN(id, ID, "The context.")                                         \
    COLUMN(name, TEXT, "Its name.")                                        \
    COLUMN(kind, TEXT, "What its runtime calls such a thing: fiber, say.") \
    COLUMN(parent_id, INT, "The context that it belongs to.")
DECLARE_TABLE(stack_sample_async_context, ASYNC_CONTEXT_COLUMNS);

#define AGGREGATE_PROFILE_COLUMNS(COLUMN)                                                   \
    COLUMN(id, ID, "The profile.")                                                          \
    COLUMN(scope, TEXT, "The kind of file that it came from.")                              \
    COLUMN(name, TEXT, "A name to show it by.")                                             \
    COLUMN(sample_type_type, TEXT, "What it measures, such as cpu or alloc_space.")         \
    COLUMN(sample_type_unit, TEXT, "The unit of its values, such as nanoseconds or bytes.") \
    COLUMN(_base_total, REAL, "In a difference of two profiles, the first's total.", .hidden = true)
DECLARE_TABLE(aggregate_profile, AGGREGATE_PROFILE_COLUMNS);

#define AGGREGATE_SAMPLE_COLUMNS(COLUMN)                                             \
    COLUMN(id, ID, "The entry.")                                                     \
    COLUMN(aggregate_profile_id, INT, "The profile that it is part of.")             \
    COLUMN(callsite_id, INT, "The call stack, if it has one.")                       \
    COLUMN(value, REAL, "The amount put down to that stack, in the profile's unit.") \
    COLUMN(arg_set_id, ARG_SET, "Its pprof labels.", .hidden = true)
DECLARE_TABLE(aggregate_sample, AGGREGATE_SAMPLE_COLUMNS);

#endif
