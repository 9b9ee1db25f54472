"""Who a process is, how important it is held to be, and what memory it has."""

import pytest
from shell import query
from traces.android import MS, SYSTEM_SERVER, Device
from traces.proto import message, packet, trace
from traces.sample_android import APP, BINDER, MANAGER, PACKAGE, boot, launch, phone_with_app

KB = 1024


def test_packages_and_users():
    phone = Device()
    phone.packages(com_example_app=10123, shared_one=10200, shared_two=10200)
    phone.add(0, user_list_123=message(users_1=message(type_1="FULL", id_2=10)))
    phone.process(2, "kthreadd", parent=0)
    phone.process(200, "com.example.app:push", uid=1010123)
    phone.process(201, "shared.two", uid=10200)
    phone.process(202, "com.example.app:sandbox", uid=99001)
    assert query(
        phone.trace(),
        "SELECT uid, shared_uid, user_id, user_type, package_name FROM android_process_metadata"
        " WHERE pid >= 200 ORDER BY pid",
    ) == [
        (10123, None, 10, "FULL", PACKAGE),
        (10200, 1, 0, None, "shared.two"),
        (99001, None, 0, None, PACKAGE),
    ]
    assert query(phone.trace(), "SELECT * FROM android_user_list") == [(10, "FULL")]
    assert query(
        phone.trace(),
        "SELECT android_is_kernel_task(upid) FROM process WHERE pid IN (2, 200) ORDER BY pid",
    ) == [(1,), (0,)]


def test_names_of_uids():
    phone = Device()
    phone.packages(com_android_providers_media=10001, com_android_mtp=10001)
    names = {
        10001: "com.android.mtp",
        1010001: "com.android.mtp",
        0: "AID_ROOT",
        1041: "AID_AUDIOSERVER",
        1093: "AID_UPROBESTATS",
        1094: "uid=1094",
        2000: "AID_SHELL",
        50001: "SHARED_GID",
        99000: "ISOLATED_UID",
        10002: "uid=10002",
        "NULL": None,
    }
    calls = ", ".join(f"android_package_lookup({uid})" for uid in names)
    assert query(phone.trace(), f"SELECT {calls}") == [tuple(names.values())]


def test_names_of_threads_and_devices():
    assert query(
        launch(),
        "SELECT android_standardize_thread_name('kworker/u16:3'),"
        " android_standardize_thread_name('binder:100_1'),"
        " android_standardize_thread_name('pool7-1'),"
        " android_device_name_from_fingerprint('a/b/raven:14/X/1:user/keys')",
    ) == [("kworker", "binder", "pool<num>", "raven")]
    info = packet(system_info_45=message(fingerprint_2="google/oriole/oriole:14/X/1:user/keys"))
    assert query(trace(info), "SELECT * FROM android_device_name") == [("oriole", 0)]


def test_flags():
    flag = message(namespace_1="ui", name_2="blur", package_3="a.b", value_5="enabled")
    assert query(
        trace(packet(5, aflags_127=message(flags_1=flag))),
        "SELECT ts, package, name, flag_namespace, value FROM android_aflags",
    ) == [(5, "a.b", "blur", "ui", "enabled")]


def test_oom_scores():
    assert query(
        boot(),
        "SELECT ts / 1000000, dur / 1000000, score, bucket, oom_adj_reason"
        " FROM android_oom_adj_intervals ORDER BY 1",
    ) == [
        (120, 880, -800, "system", None),
        (620, 280, 0, "foreground", "processBegin"),
        (900, 100, 600, "background", "activityChange"),
    ]


@pytest.mark.parametrize(
    "score, app_id, names",
    [
        (-1000, 0, ("system", "native")),
        (200, 10001, ("foreground_service", "perceptible_app")),
        (999, 10001, ("cached", "cached_app_lmk_first")),
        (-5, 1000, ("system", "unknown_native")),
        (20, 10001, ("foreground", "unknown_app")),
    ],
)
def test_names_of_oom_scores(score, app_id, names):
    assert query(
        boot(),
        f"SELECT android_oom_adj_score_to_bucket_name({score}),"
        f" android_oom_adj_score_to_detailed_bucket_name({score}, {app_id})",
    ) == [names]


def test_freezer():
    phone = phone_with_app()
    phone.instant(MANAGER, 10, f"Freeze {PACKAGE}:push:{APP} -1", track="Freezer")
    phone.instant(MANAGER, 30, f"Unfreeze {PACKAGE}:push:{APP} 4", track="Freezer")
    phone.instant(MANAGER, 50, f"Freeze {PACKAGE}:push:{APP} -1", track="Freezer")
    phone.instant(MANAGER, 55, "Freeze unknown:999 -1", track="Freezer")
    assert query(
        phone.trace(),
        "SELECT pid, ts, dur, unfreeze_reason_int, unfreeze_reason_str FROM android_freezer_events",
    ) == [(APP, 10, 20, 4, "bind_service"), (APP, 50, 5, None, None)]


def test_low_memory_kills():
    kills = "SELECT ts, process_name, oom_score_adj, kill_reason FROM android_lmk_events"
    phone = phone_with_app()
    phone.oom_scores(APP, {5: 950})
    phone.counter(MANAGER, "kill_one_process", {10: APP, 11: 0})
    assert query(phone.trace(), kills) == [(10, PACKAGE, 950, "UNKNOWN")]
    phone.instant(MANAGER, 12, f"lmk,{APP},3,905", track="lowmemorykiller")
    assert query(phone.trace(), kills) == [(12, PACKAGE, 905, "LOW_MEM_AND_SWAP")]


def test_garbage_collection():
    assert query(
        boot(),
        "SELECT gc_type, is_mark_compact, reclaimed_mb, gc_dur, gc_running_dur, gc_runnable_dur,"
        " gc_unint_io_dur FROM android_garbage_collection_events ORDER BY gc_ts",
    ) == [
        (kind, compacts, mb, 10 * MS, 6 * MS, MS, 3 * MS)
        for kind, compacts, mb in (("young", 0, 6), ("explicit", 1, 12), ("alloc", 0, 18))
    ]


def forked_app():
    phone = Device()
    phone.process(50, "zygote64")
    phone.process(APP, PACKAGE, parent=50)
    phone.memory(10, 50, anon_kb=10, file_kb=40)
    phone.memory(10, APP, anon_kb=30, file_kb=20)
    phone.memory(30, APP, anon_kb=200_000, file_kb=20, swap_kb=5)
    phone.oom_scores(APP, {20: 900})
    phone.instant(SYSTEM_SERVER, 50, "end")
    return phone.trace()


def test_memory_without_the_zygotes():
    assert query(
        forked_app(),
        "SELECT ts, dur, value, zygote_adjusted_value, track_has_spike_gt_100mib"
        f" FROM android_process_memory_intervals WHERE pid = {APP}"
        " AND memory_track_name = 'mem.rss.anon' ORDER BY ts",
    ) == [(10, 20, 30 * KB, 20 * KB, 1), (30, 20, 200_000 * KB, 199_990 * KB, 1)]
    assert query(
        forked_app(),
        "SELECT ts, dur, bucket, zygote_adjusted_value"
        f" FROM android_process_memory_intervals_by_oom_bucket WHERE pid = {APP}"
        " AND memory_track_name = 'mem.rss.file' ORDER BY ts",
    ) == [(10, 10, "unknown", 0), (20, 10, "cached", 0), (30, 20, "cached", 0)]


def test_memory_beside_the_oom_score():
    assert query(
        forked_app(),
        "SELECT ts, score, rss / 1024, rss_and_swap / 1024"
        f" FROM memory_oom_score_with_rss_and_swap_per_process WHERE pid = {APP} AND ts < 50"
        " ORDER BY ts",
    ) == [(10, None, 50, 50), (20, 900, 50, 50), (30, 900, 200_020, 200_025)]


def test_shared_buffers_belong_to_whoever_asked():
    phone = phone_with_app()
    phone.process(400, "/vendor/bin/hw/android.hardware.graphics.allocator@4.0-service")
    phone.call(APP, 10, 40, 400, 15, 35)
    phone.event(20, 400, "dma_heap_stat", inode=7, len=4096, total_allocated=4096)
    phone.event(50, BINDER, "dma_heap_stat", inode=7, len=-4096, total_allocated=0)
    phone.event(60, BINDER, "dma_heap_stat", inode=8, len=-100, total_allocated=0)
    assert query(phone.trace(), "SELECT ts, buf_size, inode, pid FROM android_dmabuf_allocs") == [
        (20, 4096, 7, APP),
        (50, -4096, 7, APP),
    ]
    assert query(
        phone.trace(), "SELECT process_name, ts, value FROM android_memory_cumulative_dmabuf"
    ) == [(PACKAGE, 20, 4096), (PACKAGE, 50, 0)]


def test_bitmaps():
    phone = phone_with_app()
    phone.counter(APP, "Bitmap Memory", {10: 500, 30: 900})
    phone.counter(APP, "Bitmap Count", {20: 2})
    phone.instant(APP, 50, "end")
    assert query(phone.trace(), "SELECT ts, dur, value FROM android_bitmap_memory") == [
        (10, 20, 500),
        (30, 20, 900),
    ]
    assert query(phone.trace(), "SELECT ts, dur, value FROM android_bitmap_count") == [(20, 30, 2)]
    assert query(
        phone.trace(),
        "SELECT process_name, ts, dur, bitmap_memory, bitmap_count"
        " FROM android_bitmap_counters_per_process ORDER BY ts",
    ) == [(PACKAGE, 20, 10, 500, 2), (PACKAGE, 30, 20, 900, 2)]
