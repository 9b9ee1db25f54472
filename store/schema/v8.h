/* The isolates, scripts and functions that V8 generated code for. The module v8.jit shows them. */
#ifndef STORE_SCHEMA_V8_H
#define STORE_SCHEMA_V8_H

#include "store/trace.h"

#define V8_ISOLATE_COLUMNS(COLUMN)                                                             \
    COLUMN(v8_isolate_id, ID, "The isolate.")                                                  \
    COLUMN(upid, INT, "Its process.")                                                          \
    COLUMN(internal_isolate_id, INT, "V8's number for it, within the process.")                \
    COLUMN(embedded_blob_code_start_address, INT, "Where the code of V8's builtins begins.")   \
    COLUMN(embedded_blob_code_size, INT, "Its bytes.")                                         \
    COLUMN(code_range_base_address, INT, "Where the space for generated code begins, if any.") \
    COLUMN(code_range_size, INT, "Its bytes.")                                                 \
    COLUMN(shared_code_range, INT, "1 if the process's isolates share that space.")            \
    COLUMN(embedded_blob_code_copy_start_address, INT, "A copy of the builtins in that space.")
DECLARE_TABLE(_v8_isolate, V8_ISOLATE_COLUMNS);

#define V8_JS_SCRIPT_COLUMNS(COLUMN)                                   \
    COLUMN(v8_js_script_id, ID, "The script.")                         \
    COLUMN(v8_isolate_id, INT, "The isolate that compiled it.")        \
    COLUMN(internal_script_id, INT, "V8's number for it.")             \
    COLUMN(script_type, TEXT, "'NORMAL', 'EVAL', 'MODULE' and so on.") \
    COLUMN(name, TEXT, "Its name: usually a URL.")                     \
    COLUMN(source, TEXT, "Its text, if that was recorded.")
DECLARE_TABLE(_v8_js_script, V8_JS_SCRIPT_COLUMNS);

#define V8_WASM_SCRIPT_COLUMNS(COLUMN)                                 \
    COLUMN(v8_wasm_script_id, ID, "The module.")                       \
    COLUMN(v8_isolate_id, INT, "The isolate that compiled it.")        \
    COLUMN(internal_script_id, INT, "V8's number for it.")             \
    COLUMN(url, TEXT, "Where it came from.")                           \
    COLUMN(wire_bytes, BLOB, "Its binary form, if that was recorded.") \
    COLUMN(source, TEXT, "Always NULL: V8 records no text of a module.")
DECLARE_TABLE(_v8_wasm_script, V8_WASM_SCRIPT_COLUMNS);

#define V8_JS_FUNCTION_COLUMNS(COLUMN)                                                   \
    COLUMN(v8_js_function_id, ID, "The function.")                                       \
    COLUMN(name, TEXT, "Its name.")                                                      \
    COLUMN(v8_js_script_id, INT, "The script that defines it.")                          \
    COLUMN(is_toplevel, INT, "1 for the script's own code, outside its functions.")      \
    COLUMN(kind, TEXT, "'NORMAL_FUNCTION', 'ARROW_FUNCTION' and so on.")                 \
    COLUMN(line, INT, "The line where it begins, from 1. If V8 gave only an offset, 1.") \
    COLUMN(col, INT, "The column there, or that offset.")
DECLARE_TABLE(_v8_js_function, V8_JS_FUNCTION_COLUMNS);

#endif
