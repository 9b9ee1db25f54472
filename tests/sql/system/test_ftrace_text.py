"""Ftrace as text, in each of its wrappings and as people save it."""

import zlib

import pytest
from shell import SqlError, query
from traces.chrome_json import document
from traces.sample_text_traces import atrace

TEXT = atrace()
SUMMARY = """SELECT (SELECT group_concat(name || ' ' || dur || ' ' || pid) FROM thread_slice),
                    (SELECT group_concat(state) FROM thread_state JOIN thread USING (utid)
                     WHERE tid = 11),
                    (SELECT value FROM counter), (SELECT count(*) FROM ftrace_event),
                    (SELECT count(*) FROM trace_warnings)"""
PAGE = "<!DOCTYPE html>\n<html><body>\n{}\n</body></html>\n"
FORMS = {
    "plain": TEXT,
    "no tgid": atrace("{task:>20} [001] d..3 {ts}: {event}\n"),
    "trace-cmd": "version = 6\ncpus=2\n"
    + atrace("{task:>20} [001] {ts}: {event}\n").split("\n", 3)[3],
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "utf-16": TEXT.encode("utf-16"),
    "banner": "\n\ncapturing trace... done\nTRACE:\n" + TEXT.replace("\n", "\n\n").rstrip(),
    "atrace -z": b"capturing trace... done\nTRACE:\n" + zlib.compress(TEXT.encode()),
    "through a terminal": (b"TRACE:\n" + zlib.compress(TEXT.encode(), 0)).replace(b"\n", b"\r\n"),
    "page": PAGE.format(f'<script class="trace-data" type="application/text">\n{TEXT}</script>'),
    "old page": PAGE.format(
        '<script>\nvar linuxPerfData = "\\\n' + TEXT.replace("\n", "\\n\\\n") + '\\n";\n</script>'
    ),
    "in JSON": document(systemTraceEvents=TEXT),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(form):
    assert query(FORMS[form], SUMMARY) == [("draw 300000 10", "R,Running,S", 500000.0, 6, 0)]


def test_names_may_hold_anything():
    line = "  描画 [1]-x-12 (   10) [000] .... 3.000000: tracing_mark_write: B|10|a: b|é\n"
    assert query(TEXT + line, "SELECT thread_name, name FROM thread_slice WHERE tid = 12") == [
        ("描画 [1]-x", "a: b|é")
    ]


def test_free_text_in_the_marker_is_no_failure():
    line = "  a-12 [000] .... 3.000000: tracing_mark_write: {}\n"
    counts = "SELECT name FROM stats WHERE value = 1"
    assert query(TEXT + line.format("TEST STARTS"), counts) == [("trace_marker_free_text",)]
    assert query(TEXT + line.format("C|12|n"), counts) == [("systrace_parse_failure",)]


def test_what_is_not_read_is_counted():
    lines = "CPU:1 [LOST 9 EVENTS]\nnoise\n  a-12 [000] .... 3.000000: vendor_thing: speed=3\n"
    assert query(TEXT + lines, "SELECT name FROM stats WHERE value = 1 ORDER BY 1") == [
        ("ftrace_cpu_has_data_loss",),
        ("systrace_event_unread:vendor_thing",),
        ("systrace_parse_failure",),
    ]
    select = "SELECT extract_arg(arg_set_id, 'speed') FROM ftrace_event WHERE name = 'vendor_thing'"
    assert query(TEXT + lines, select) == [(3,)]


def test_a_page_without_a_trace():
    with pytest.raises(SqlError, match="no systrace data"):
        query(PAGE.format("<p>Sign in</p>"), "SELECT 1")
