"""perfetto_metric('android_boot') and its tables."""

import json
import subprocess

import pytest
from shell import ROOT, SqlError, load, query, rows
from traces.android import MS, Device
from traces.sample_android import boot, launch, start_process

LAUNCHER = "com.google.android.apps.nexuslauncher"


def metric(trace):
    [(text,)] = query(trace, "SELECT perfetto_metric('android_boot')")
    return json.loads(text)


def collections(kinds, processes, mb_per_ms):
    return {
        "total_gc_count": len(kinds),
        "num_of_processes_with_gc": processes,
        "num_of_threads_with_gc": processes,
        "avg_gc_duration": 10 * MS,
        "avg_running_gc_duration": 6 * MS,
        **{
            f"{kind}_gc_count": kinds.count(kind)
            for kind in (
                "full",
                "collector_transition",
                "young",
                "native_alloc",
                "explicit",
                "alloc",
            )
        },
        "mb_per_ms_of_gc": mb_per_ms,
    }


def starts(count):
    return {
        "total_start_sum": count * 40 * MS,
        "num_of_processes": count,
        "average_start_time": 40 * MS,
    }


def runs(reason, ms):
    return {
        "min_oom_adj_dur": ms * MS,
        "max_oom_adj_dur": ms * MS,
        "avg_oom_adj_dur": ms * MS,
        "oom_adj_event_count": 1,
        "oom_adj_reason": reason,
    }


FIRST_MOVE = {"dest_bucket": "foreground_app", "count": 1}
SECOND_MOVE = {"src_bucket": "foreground_app", "dest_bucket": "home_app", "count": 1}
STAYS = [
    {"bucket": "foreground_app", "total_dur": 280 * MS},
    {"bucket": "home_app", "total_dur": 100 * MS},
]
# Each part is also the table android_boot_<part>.
PARTS = {
    "android_boot_system_server_durations": {
        "total_dur": 80 * MS - 1,
        "uninterruptible_sleep_dur": 20 * MS,
    },
    "android_boot_systemui_durations": {
        "total_dur": 12 * MS - 1,
        "uninterruptible_sleep_dur": 3 * MS,
    },
    "android_boot_launcher_durations": {
        "total_dur": 112 * MS - 1,
        "uninterruptible_sleep_dur": 6 * MS,
    },
    "android_boot_launcher_breakdown": {"cold_start_dur": 250 * MS},
    "android_boot_full_trace_process_start_aggregation": starts(2),
    "android_boot_post_boot_process_start_aggregation": starts(1),
    "android_boot_full_trace_gc_aggregation": collections(["young", "explicit", "alloc"], 2, 2),
    "android_boot_post_boot_gc_aggregation": collections(["explicit", "alloc"], 1, 2.5),
    "android_boot_post_boot_oom_adjuster_transition_counts_global": [FIRST_MOVE, SECOND_MOVE],
    "android_boot_post_boot_oom_adjuster_transition_counts_by_process": [
        {"name": LAUNCHER, **move} for move in (FIRST_MOVE, SECOND_MOVE)
    ],
    "android_boot_post_boot_oom_adjuster_transition_counts_by_oom_adj_reason": [
        {"name": "processBegin", **FIRST_MOVE},
        {"name": "activityChange", **SECOND_MOVE},
    ],
    "android_boot_post_boot_oom_adj_bucket_duration_agg_global": STAYS,
    "android_boot_post_boot_oom_adj_bucket_duration_agg_by_process": [
        {"name": LAUNCHER, **stay} for stay in STAYS
    ],
    "android_boot_post_boot_oom_adj_duration_agg": [
        runs("activityChange", 2),
        runs("processBegin", 4),
    ],
}


def test_every_part():
    assert metric(boot()) == {
        table.removeprefix("android_boot_"): part for table, part in PARTS.items()
    }


@pytest.mark.parametrize("table, part", PARTS.items(), ids=PARTS)
def test_each_part_is_a_table(table, part):
    found = query(boot(), f"SELECT * FROM {table}")
    assert [[value for value in row if value is not None] for row in found] == [
        list(entry.values()) for entry in (part if isinstance(part, list) else [part])
    ]


def test_play_services():
    phone = Device()
    phone.process(200, "com.google.android.gms.persistent")
    phone.states(200, {10: "Running", 20: "D", 25: "R"})
    assert query(
        phone.trace(), "SELECT uninterruptible_sleep_dur FROM android_boot_gms_durations"
    ) == [(5,)]


def test_with_no_unlock_the_whole_trace_is_post_boot():
    parts = metric(boot(unlocked=False))
    assert parts["post_boot_process_start_aggregation"] == starts(2)
    assert parts["post_boot_gc_aggregation"] == parts["full_trace_gc_aggregation"]


def test_a_trace_with_no_data():
    parts = metric(Device().trace())
    assert set(parts) == {
        "post_boot_process_start_aggregation",
        "full_trace_gc_aggregation",
        "post_boot_gc_aggregation",
    }
    assert {value for part in parts.values() for value in part.values()} == {0}


def test_names_stay_text():
    name = "a\"b\\c';--"
    phone = Device()
    phone.thread(101, 100, "ActivityManager")
    start_process(phone, 400, name, 100, "performCreate:X")
    phone.oom_scores(400, {120: 0})
    assert (
        metric(phone.trace())["post_boot_oom_adj_bucket_duration_agg_by_process"][0]["name"] == name
    )


def test_protoc_decodes_the_wire_format():
    [(packed,)] = query(boot(), "SELECT hex(perfetto_metric('android_boot', 'proto'))")
    text = subprocess.run(
        ["protoc", "--decode=perfetto.protos.AndroidBootMetric", "android_boot.proto"],
        cwd=ROOT / "sql_stdlib/metrics",
        input=bytes.fromhex(packed),
        capture_output=True,
        check=True,
    ).stdout.decode()
    expected = [
        f"{name} {{ {' '.join(f'{key}: {json.dumps(value)}' for key, value in entry.items())} }}"
        for name, part in metric(boot()).items()
        for entry in (part if isinstance(part, list) else [part])
    ]
    assert " ".join(text.split()) == " ".join(expected).replace(".0 ", " ")


def test_a_named_trace_and_a_users_table_of_the_same_name():
    setup = load(launch(), "a") + load(boot(), "b")
    setup += "CREATE TABLE android_boot_launcher_breakdown AS SELECT 1 AS cold_start_dur;"
    cold_start = "perfetto_metric('android_boot'{}) ->> '$.launcher_breakdown.cold_start_dur'"
    assert rows(
        f"SELECT {cold_start.format('')}, {cold_start.format(', NULL, ?1')}",
        setup + "\n.parameter set ?1 b",
    ) == [(None, 250 * MS)]


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("'boot'", "the metrics are: .*android_boot"),
        ("NULL", "the metrics are: .*android_boot"),
        ("'android_boot', 'xml'", "must be 'json', 'proto' or 'text'"),
        ("'android_boot', 'json', 'nowhere'", "nowhere"),
    ],
)
def test_bad_arguments(arguments, complaint):
    with pytest.raises(SqlError, match=complaint):
        query(boot(), f"SELECT perfetto_metric({arguments})")


def test_with_no_trace():
    with pytest.raises(SqlError, match="perfetto_load"):
        rows("SELECT perfetto_metric('android_boot')")
