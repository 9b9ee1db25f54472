#include "store/schema/samples.h"

DEFINE_TABLE(_sample, SAMPLE_COLUMNS, "Every profiler's samples, in time order.", .timed = true);
DEFINE_TABLE(_sample_counter, SAMPLE_COUNTER_COLUMNS, "Links from samples to counter values.");
DEFINE_TABLE(_sample_session, SAMPLE_SESSION_COLUMNS, "Runs of a profiler on one event.");
DEFINE_TABLE(stack_sample_task_context, TASK_CONTEXT_COLUMNS,
             "Whose code the rows of stack_sample caught.");
DEFINE_TABLE(stack_sample_execution_context, EXECUTION_CONTEXT_COLUMNS,
             "Where, and with what privilege, the rows of stack_sample ran.");
DEFINE_TABLE(stack_sample_async_context, ASYNC_CONTEXT_COLUMNS,
             "The coroutines, fibers and tasks that samples are put down to.");
DEFINE_TABLE(aggregate_profile, AGGREGATE_PROFILE_COLUMNS,
             "Profiles that have totals and no times: each measure of a pprof, or folded stacks.");
DEFINE_TABLE(aggregate_sample, AGGREGATE_SAMPLE_COLUMNS,
             "The totals for the call stacks of each aggregate_profile.");
