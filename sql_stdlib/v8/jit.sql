-- What V8 compiled, from its dev.v8.code data source.

-- The instances of V8.
CREATE PERFETTO VIEW v8_isolate(LIKE _v8_isolate) AS SELECT * FROM _v8_isolate;

-- The JavaScript scripts that V8 compiled.
CREATE PERFETTO VIEW v8_js_script(LIKE _v8_js_script) AS SELECT * FROM _v8_js_script;

-- The WebAssembly modules that V8 compiled.
CREATE PERFETTO VIEW v8_wasm_script(LIKE _v8_wasm_script) AS SELECT * FROM _v8_wasm_script;

-- The JavaScript functions that V8 generated code for.
CREATE PERFETTO VIEW v8_js_function(LIKE _v8_js_function) AS SELECT * FROM _v8_js_function;
