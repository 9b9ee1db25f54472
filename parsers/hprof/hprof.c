#include "parsers/hprof/hprof.h"

const struct hprof_type_facts hprof_types[HPROF_TYPE_END] = {
    [HPROF_BOOLEAN] = {"boolean", 'Z', 1}, [HPROF_CHAR] = {"char", 'C', 2},
    [HPROF_FLOAT] = {"float", 'F', 4},     [HPROF_DOUBLE] = {"double", 'D', 8},
    [HPROF_BYTE] = {"byte", 'B', 1},       [HPROF_SHORT] = {"short", 'S', 2},
    [HPROF_INT] = {"int", 'I', 4},         [HPROF_LONG] = {"long", 'J', 8},
};
