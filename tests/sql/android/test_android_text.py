"""Bug reports, logcat's text and the history of batterystats."""

from datetime import datetime, timezone

import pytest
from shell import query
from traces.sample_android import BUG_REPORT

MS = 1_000_000
RESET = 1704180000000 * MS
LOGS = "SELECT ts, tid, prio, tag, msg FROM android_logs JOIN thread USING (utid) ORDER BY ts"
LOGCAT = """\
--------- beginning of main
2024-03-01 12:00:00.250   100   101 E Radio   : lost: signal
2024-03-01 12:00:00.000001   200   200 D app     :
not a message
"""
SAVED_AS = {
    "is": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "banner": lambda text: f"* daemon started successfully\n{text}".encode(),
}


def utc(*parts):
    return int(datetime(*parts, tzinfo=timezone.utc).timestamp()) * 1000 * MS


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_logcat(saved):
    noon = utc(2024, 3, 1, 12)
    assert query(saved(LOGCAT), LOGS) == [
        (noon + 1000, 200, 3, "app", ""),
        (noon + 250 * MS, 101, 6, "Radio", "lost: signal"),
    ]


def test_lines_that_are_not_messages_are_counted():
    assert query(LOGCAT, "SELECT value FROM stats WHERE name = 'android_log_format_invalid'") == [
        (1,)
    ]


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_logs_of_a_bug_report_get_its_year_and_zone(saved):
    assert query(saved(BUG_REPORT), LOGS) == [
        (
            utc(2023, 12, 31, 22, 59, 59) + 500 * MS,
            101,
            5,
            "ActivityManager",
            "Slow operation: 80ms",
        ),
        (utc(2024, 1, 2, 8), 1, 4, "init", "ready"),
    ]


def test_spaces_at_the_ends_of_lines_do_not_hide_the_zone():
    select = "SELECT ts FROM android_logs"
    assert query(BUG_REPORT.replace("\n", " \n"), select) == query(BUG_REPORT, select)


def test_sections():
    assert query(
        BUG_REPORT,
        "SELECT str_split(section, ' (', 0), service, count(*) FROM android_dumpstate"
        " GROUP BY 1, 2 ORDER BY min(id)",
    ) == [
        (None, None, 3),
        ("SYSTEM LOG", None, 3),
        ("SHOW MAP 200: com.example.app", None, 3),
        ("DUMPSYS", "alarm", 2),
        ("CHECKIN BATTERYSTATS", None, 7),
    ]


def test_show_map():
    assert query(BUG_REPORT, "SELECT * FROM android_dumpsys_show_map") == [
        ("com.example.app", 200, 100, 80, 60, *range(1, 13), 2, "[anon:dalvik-main space]")
    ]


@pytest.mark.parametrize(
    "text", [BUG_REPORT, BUG_REPORT[BUG_REPORT.index("9,0,i,vers") :]], ids=["in a report", "alone"]
)
def test_battery_history(text):
    assert query(
        text,
        f"SELECT name, (ts - {RESET}) / {MS}, value FROM counter c"
        " JOIN counter_track t ON t.id = c.track_id ORDER BY 1, 2",
    ) == [
        ("BatteryStatus", 0, 3),
        ("BatteryStatus", 2500, 2),
        ("PlugType", 0, 0),
        ("PlugType", 2500, 4),
        ("ScreenState", 0, 2),
        ("ScreenState", 2000, 1),
        ("batt.capacity_pct", 0, 90),
        ("batt.charge_uah", 0, 3e6),
        ("batt.voltage_uv", 0, 4.1e6),
        ("battery_stats.data_conn", 0, 13),
        ("battery_stats.screen", 0, 1),
        ("battery_stats.screen", 2000, 0),
    ]
    assert query(text, "SELECT ts, dur FROM slice WHERE name = '*alarm*'") == [
        (RESET + 2000 * MS, 500 * MS)
    ]
    assert query(
        text, "SELECT track_name, dur, str_value, int_value FROM android_battery_stats_event_slices"
    ) == [("battery_stats.top", 2000 * MS, "com.example.app", 10123)]


def test_a_damaged_history():
    text = "9,0,i,vers,36\n9,h,x,+S\n9,hsp,1\n9,h,99999999999999999,Bl=x,Zz=1,Pcn=?,=,+Etp=7\n"
    assert query(text, "SELECT value FROM stats WHERE name = 'battery_history_malformed'") == [(2,)]
    assert query(text, "SELECT name FROM slice") == [('+top=-1:""',)]
    assert query(text, "SELECT count(*) FROM counter") == [(0,)]
