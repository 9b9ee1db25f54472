"""The module v8.jit, from the packets of V8's dev.v8.code data source."""

from shell import query
from traces.proto import message, packet, trace


def compiled(sequence):
    script = message(iid_1=1, id_2=30, type_3=3, name_4=message(latin1_1=b"caf\xe9.js"))
    interned = message(
        isolate_35=message(iid_1=1, pid_2=7, id_3=2, range_4=message(base_1=4096, size_2=64)),
        script_33=script + message(source_5=message(big_3="☃".encode("utf-16-be") + b"\xd8\0\0!")),
        name_31=message(iid_1=1, little_3="größe".encode("utf-16-le")),
        function_32=message(iid_1=1, name_2=1, script_3=1, kind_5=12, line_7=3, column_8=9),
        wasm_34=message(iid_1=1, id_2=31, url_3="a.wasm", bytes_4=b"\0asm"),
    )
    code = message(isolate_1=1, iid_3=1)
    return [
        packet(5, sequence, interned_data_12=interned, flags_13=1, js_code_99=code),
        packet(6, sequence, wasm_code_101=code),
    ]


def test_what_two_sequences_describe_is_one_row():
    data = trace(*compiled(1), *compiled(2))
    assert (
        query(
            data,
            """SELECT pid, internal_isolate_id, code_range_size, s.name, script_type, source,
                  f.name, kind, line, col
           FROM v8_js_function f JOIN v8_js_script s USING (v8_js_script_id)
           JOIN v8_isolate USING (v8_isolate_id) JOIN process USING (upid)""",
        )
        == [(7, 2, 64, "café.js", "MODULE", "☃\ufffd!", "größe", "ARROW_FUNCTION", 3, 9)]
    )
    assert query(data, "SELECT internal_script_id, url, hex(wire_bytes) FROM v8_wasm_script") == [
        (31, "a.wasm", "0061736D")
    ]
