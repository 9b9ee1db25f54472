/* The `args` table: arg sets unpacked into rows, which happens only when SQL reads it. */
#ifndef STORE_SCHEMA_ARG_ROWS_H
#define STORE_SCHEMA_ARG_ROWS_H

#include "store/trace.h"

#define ARGS_COLUMNS(COLUMN)                                                          \
    COLUMN(id, ID, "The arg.")                                                        \
    COLUMN(arg_set_id, ARG_SET, "The set that it belongs to.")                        \
    COLUMN(flat_key, TEXT, "Its key without array indexes.")                          \
    COLUMN(key, TEXT, "Its key, such as args.shape[0].")                              \
    COLUMN(int_value, INT, "Its value, if an integer, pointer or boolean.")           \
    COLUMN(string_value, TEXT, "Its value, if text.")                                 \
    COLUMN(real_value, REAL, "Its value, if a real number.")                          \
    COLUMN(value_type, TEXT, "int, uint, string, real, pointer, bool, json or null.") \
    COLUMN(display_value, TEXT, "Its value as text, whatever its type.",              \
           .derive = derive_display_value)
TABLE_STRUCT(args, ARGS_COLUMNS);

#endif
