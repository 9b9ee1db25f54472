"""Text that is not UTF-8 in the file is mended before SQL sees it. Hex shows the very bytes."""

from shell import query


def mended(text):
    return text.decode(errors="replace").encode().hex().upper()


def test_names_and_args_of_json_events():
    name, key, value = b"caf\xe9", b"k\xff", b"cut \xe2\x82"
    event = b'{"ph":"X","ts":1,"dur":1,"pid":1,"tid":1,"name":"%s","args":{"%s":"%s"}}'
    assert query(
        b"[" + event % (name, key, value) + b"]",
        """SELECT hex(name), hex(key), hex(string_value), hex(extract_arg(arg_set_id, key))
           FROM slice JOIN args USING (arg_set_id)""",
    ) == [(mended(name), mended(b"args." + key), mended(value), mended(value))]


def test_details_of_ftrace_text():
    trace = b"# tracer: nop\n  task-1 [000] .... 1.000000: my_event: path=/caf\xe9\n"
    assert query(
        trace,
        """SELECT hex(extract_arg(arg_set_id, 'path')), instr(hex(to_ftrace(id)), 'EFBFBD') > 0
           FROM ftrace_event""",
    ) == [(mended(b"/caf\xe9"), 1)]
