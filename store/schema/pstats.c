#include "store/schema/pstats.h"

DEFINE_TABLE(pstats_function, PSTATS_FUNCTION_COLUMNS,
             "The calls and times of each function in a profile from Python's cProfile.");
DEFINE_TABLE(pstats_call, PSTATS_CALL_COLUMNS, "The same, split by the function's caller.");
