#include "store/schema/v8.h"

DEFINE_TABLE(_v8_isolate, V8_ISOLATE_COLUMNS, "The instances of V8.");
DEFINE_TABLE(_v8_js_script, V8_JS_SCRIPT_COLUMNS, "The JavaScript scripts that V8 compiled.");
DEFINE_TABLE(_v8_wasm_script, V8_WASM_SCRIPT_COLUMNS, "The WebAssembly modules that V8 compiled.");
DEFINE_TABLE(_v8_js_function, V8_JS_FUNCTION_COLUMNS,
             "The JavaScript functions that V8 generated code for.");
