"""Logcat's layouts, written with the format strings of liblog's logprint, and Android Studio's."""

import json
import os
from datetime import datetime, timezone

import pytest
from shell import query

LOGS = """SELECT ts, pid, tid, prio, tag, msg FROM android_logs
          LEFT JOIN thread USING (utid) LEFT JOIN process USING (upid) ORDER BY android_logs.id"""
TS = int(datetime(2026, 3, 1, 1, tzinfo=timezone.utc).timestamp()) * 10**9 + 250_000_000
TAG, TEXT = "Net", "up (1): a: b"
# The format, and whether it has a time, a pid, a tid and a tag.
LAYOUTS = {
    "threadtime": ("{time} {uid_word}   10    11 W {tag:8}: {text}", 1, 1, 1, 1),
    "time": ("{time} W/{tag:8}({uid}   10): {text}", 1, 1, 0, 1),
    "long": ("[ {time} {uid}   10:   11 W/{tag:8} ]\n{text}\n", 1, 1, 1, 1),
    "brief": ("W/{tag:8}({uid}   10): {text}", 0, 1, 0, 1),
    "process": ("W({uid}   10) {text}  ({tag})", 0, 1, 0, 1),
    "thread": ("W({uid}   10:   11) {text}", 0, 1, 1, 0),
    "tag": ("W/{tag:8}: {text}", 0, 0, 0, 1),
    "Studio": ("{time}    10-11    {tag:23} {package:35}  W  {text}", 1, 1, 1, 1),
    "old Studio": ("{time} 10-11/{package} W/{tag}: {text}", 1, 1, 1, 1),
}


def line(layout, time="2026-03-01 01:00:00.250", uid=""):
    uids = {"uid": uid and uid + ":", "uid_word": uid and uid + " "}
    return LAYOUTS[layout][0].format(time=time, tag=TAG, text=TEXT, package="com.app", **uids)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    _, time, pid, tid, tag = (has or None for has in LAYOUTS[layout])
    lines = [line(layout), line(layout, uid=" root"), f"\33[38;5;166m{line(layout)}\33[0m"]
    text = "--------- beginning of main\r\n" + "\r\n".join(lines)
    row = (time and TS, pid and 10, 11 if tid else pid and 10, 5, tag and TAG, TEXT)
    assert query(text, LOGS) == [row] * 3
    warnings = [] if time else [("android_log_without_time",)]
    assert query(text, "SELECT name FROM trace_warnings") == warnings


def test_raw():
    text = "--------- beginning of main\nup\n"
    assert query(text, LOGS) == [(None, None, None, None, None, "up")]


@pytest.mark.parametrize(
    "time, ts",
    [
        ("2026-03-01 10:00:00.250 +0900", TS),
        ("2026-02-28 21:30:00.250000007 -0330", TS + 7),
        (f"{TS // 10**9:19}.250", TS),
        ("    12.000345", 12_000_345_000),
    ],
    ids=["zone", "nsec", "epoch", "monotonic"],
)
def test_times(time, ts):
    text = "\n".join(line(layout, time) for layout in ("threadtime", "time", "long"))
    assert query(text, "SELECT ts FROM android_logs") == [(ts,)] * 3


@pytest.mark.parametrize(
    "written, dates, found",
    [
        ("2026-01-01", ["12-31", "01-01"], ["2025-12-31", "2026-01-01"]),
        ("2026-11-15", ["12-31", "01-01"], ["2025-12-31", "2026-01-01"]),
        ("2026-12-31", ["12-31", "01-01"], ["2026-12-31", "2027-01-01"]),
        ("2026-03-01", ["03-31", "04-02"], ["2025-03-31", "2025-04-02"]),
        ("2026-06-01", ["02-29", "03-01"], ["2024-02-29", "2024-03-01"]),
    ],
)
def test_dates_without_a_year(tmp_path, written, dates, found):
    path = tmp_path / "log"
    path.write_text("\n".join(line("threadtime", f"{date} 12:00:00.000") for date in dates))
    os.utime(path, (0, datetime.fromisoformat(written + "T00:00+00:00").timestamp()))
    select = "SELECT date(ts / 1e9, 'unixepoch') FROM android_logs ORDER BY id"
    assert query(path, select) == [(date,) for date in found]


@pytest.mark.parametrize("layout, indent", [("Studio", 100), ("old Studio", 4), ("long", 0)])
def test_messages_of_several_lines(layout, indent):
    text = line(layout).rstrip() + "\n" + " " * indent + "\tat Main.run\n"
    assert query(text, LOGS) == [(TS, 10, 11, 5, TAG, msg) for msg in (TEXT, "\tat Main.run")]


def test_studio_names_processes():
    header = {"logLevel": "WARN", "pid": 10, "tid": 11, "processName": "com.app", "tag": TAG}
    header["timestamp"] = {"seconds": TS // 10**9, "nanos": TS % 10**9}
    export = json.dumps({"metadata": {}, "logcatMessages": [{"header": header, "message": TEXT}]})
    for text in (export, line("Studio")):
        assert query(text, LOGS) == [(TS, 10, 11, 5, TAG, TEXT)]
        assert query(text, "SELECT name FROM process WHERE pid = 10") == [("com.app",)]
