/* The totals of Python's cProfile. It records who called whom but no whole stacks, so they are not
 * in the tables of samples: any stacks made from them would be guesses. */
#ifndef STORE_SCHEMA_PSTATS_H
#define STORE_SCHEMA_PSTATS_H

#include "store/trace.h"

#define PSTATS_FUNCTION_COLUMNS(COLUMN)                                            \
    COLUMN(id, ID, "The function.")                                                \
    COLUMN(name, TEXT, "Its name.")                                                \
    COLUMN(source_file, TEXT, "The file that defines it; NULL if it is built in.") \
    COLUMN(line_number, INT, "The line there.")                                    \
    COLUMN(calls, INT, "How often it was called: ncalls.")                         \
    COLUMN(primitive_calls, INT, "Those calls that were not recursive.")           \
    COLUMN(self_dur, INT, "Nanoseconds in the function itself: tottime.")          \
    COLUMN(total_dur, INT, "The same with what it called: cumtime.")               \
    COLUMN(trace_id, INT, "The profile, in trace_file.")
DECLARE_TABLE(pstats_function, PSTATS_FUNCTION_COLUMNS);

#define PSTATS_CALL_COLUMNS(COLUMN)                                            \
    COLUMN(id, ID, "The pair of functions.")                                   \
    COLUMN(caller_id, INT, "The one that called, in pstats_function.")         \
    COLUMN(callee_id, INT, "The one that was called.")                         \
    COLUMN(calls, INT, "How often.")                                           \
    COLUMN(primitive_calls, INT, "Those calls that were not recursive.")       \
    COLUMN(self_dur, INT, "Nanoseconds in the callee itself, in these calls.") \
    COLUMN(total_dur, INT, "The same with what it called.")
DECLARE_TABLE(pstats_call, PSTATS_CALL_COLUMNS);

#endif
