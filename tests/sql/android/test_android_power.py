"""The battery, suspend, and what uses energy: CPUs, the GPU, the screen and radios."""

import pytest
from shell import query, script
from traces.android import MS, SYSTEM_SERVER, Device
from traces.proto import Fixed, message, packed, packet, trace

SECOND = 1000 * MS


def until(end, unit=1):
    """A device whose trace runs from 0."""
    phone = Device(unit=unit)
    phone.instant(SYSTEM_SERVER, 0, "start")
    phone.instant(SYSTEM_SERVER, end, "end")
    return phone


def suspend(phone, start, end):
    phone.event(start, SYSTEM_SERVER, "suspend_resume_minimal", start=1)
    phone.event(end, SYSTEM_SERVER, "suspend_resume_minimal", start=0)


def test_battery():
    reading = message(charge_1=3000, percent_2=Fixed("f", 80), now_ua_3=500_000, uv_7=4_000_000)
    assert query(trace(packet(5, battery_38=reading)), "SELECT * FROM android_battery_charge") == [
        (5, None, 80, 3000, 500_000, 4_000_000, None, 2000)
    ]


def test_power_rails():
    rail = message(index_1=0, name_2="S2M_VDD_CPUCL2", subsystem_3="CPU(BIG)")
    readings = [message(index_1=0, ms_2=ms, energy_3=uws) for ms, uws in ((1, 100), (3, 500))]
    rails = trace(packet(0, power_rails_40=message(descriptor_1=rail, data_2=readings)))
    assert query(
        rails,
        "SELECT power_rail_name, raw_power_rail_name, friendly_name, subsystem_name"
        " FROM android_power_rails_metadata",
    ) == [("power.rails.cpu.big", "S2M_VDD_CPUCL2", "cpu.big", "CPU(BIG)")]
    assert query(
        rails, "SELECT ts, dur, average_power, energy_delta FROM android_power_rails_counters"
    ) == [(MS, 2 * MS, 200, None), (3 * MS, 0, None, 400)]


def test_residency():
    state = message(entity_1=0, state_2=0, entity_name_3="Bluetooth", state_name_4="Idle")
    phone = Device(unit=MS)
    phone.add(0, residency_91=message(states_1=state))
    for ts, total_ms in (10, 100), (30, 105):
        phone.add(
            ts, residency_91=message(readings_2=message(entity_1=0, state_2=0, ms_3=total_ms))
        )
    assert query(
        phone.trace(),
        "SELECT entity_name, state_name, dur, state_time_since_boot, state_time_ratio"
        " FROM android_entity_state_residency ORDER BY ts",
    ) == [
        ("Bluetooth", "Idle", 20 * MS, 100 * MS, 0.25),
        ("Bluetooth", "Idle", None, 105 * MS, None),
    ]


def test_suspend_and_kernel_wakelocks():
    phone = until(100, MS)
    suspend(phone, 20, 60)
    lock = message(id_1=1, name_2="modem", type_3=1)
    phone.add(10, wakelocks_115=message(locks_1=lock, ids_2=packed([1]), held_ms_3=packed([5])))
    phone.add(70, wakelocks_115=message(ids_2=packed([1]), held_ms_3=packed([15])))
    assert query(
        phone.trace(), "SELECT ts / 1000000, dur / 1000000, power_state FROM android_suspend_state"
    ) == [(0, 20, "awake"), (20, 40, "suspended"), (60, 40, "awake")]
    assert query(phone.trace(), "SELECT * FROM android_kernel_wakelocks") == [
        (10 * MS, 60 * MS, 20 * MS, "modem", "kernel", 15 * MS, 0.75),
        (70 * MS, 30 * MS, 30 * MS, "modem", "kernel", None, None),
    ]


def test_wakeups():
    phone = until(100, SECOND)
    phone.instant(SYSTEM_SERVER, 9, "good none", track="suspend_backoff")
    phone.instant(SYSTEM_SERVER, 10, "77 100 wlan:200 rtc", track="wakeup_reason")
    phone.instant(SYSTEM_SERVER, 11, "77 Wifi", track="wakeup_attribution")
    suspend(phone, 12, 19)
    phone.instant(SYSTEM_SERVER, 20, "bad start failed 2 300", track="suspend_backoff")
    phone.instant(SYSTEM_SERVER, 21, "78 Abort: Pending Wakeup Sources: a b", track="wakeup_reason")
    phone.instant(SYSTEM_SERVER, 30, "79 Abort: Device x: busy", track="wakeup_reason")
    assert query(
        phone.trace(),
        "SELECT dur, on_device_attribution, type, item, backoff_reason, backoff_count"
        " FROM android_wakeups ORDER BY ts, item",
    ) == [
        (2 * SECOND, "Wifi", "normal", "rtc", "none", None),
        (2 * SECOND, "Wifi", "normal", "wlan", "none", None),
        (300 * MS, None, "abort_pending", "a", "failed", 2),
        (300 * MS, None, "abort_pending", "b", "failed", 2),
        (0, None, "abort_other", "Device x: busy", "none", None),
    ]


@pytest.mark.parametrize(
    "counter, table, expected",
    [
        (
            "ScreenState",
            "android_screen_state",
            [
                (0, 10, "unknown", "unknown", "Unknown"),
                (10, 20, "on", "on", "Screen on"),
                (30, 20, "doze", "doze-suspend", "Always-on display (doze-suspend)"),
            ],
        ),
        (
            "BatteryStatus",
            "android_charging_states",
            [
                (0, 10, "unknown", "Unknown"),
                (10, 20, "charging", "Charging"),
                (30, 20, "not_charging", "Not charging"),
            ],
        ),
        ("DozeLightState", "android_light_idle_state", [(10, 20, "unmapped"), (30, 20, "idle")]),
        (
            "DozeDeepState",
            "android_deep_idle_state",
            [(10, 20, "idle_pending"), (30, 20, "locating")],
        ),
    ],
)
def test_settings_of_the_device(counter, table, expected):
    phone = until(50)
    phone.counter(SYSTEM_SERVER, counter, {10: 2, 30: 4})
    assert [
        row[1:] for row in query(phone.trace(), f"SELECT * FROM {table} ORDER BY ts")
    ] == expected


def test_battery_stats():
    phone = until(50)
    phone.counter(SYSTEM_SERVER, "battery_stats.data_conn", {10: 13, 30: 99})
    for ts, name in (5, '-top=1:"old"'), (10, '+top=2:"a"'), (20, '-top=2:"a"'), (40, '+top=3:"b"'):
        phone.instant(SYSTEM_SERVER, ts, name, track="battery_stats.top")
    assert query(phone.trace(), "SELECT * FROM android_battery_stats_state") == [
        (10, 20, 20, "battery_stats.data_conn", 13, "4G (LTE)"),
        (30, -1, 20, "battery_stats.data_conn", 99, "unknown"),
    ]
    assert query(
        phone.trace(),
        "SELECT ts, dur, safe_dur, str_value, int_value FROM android_battery_stats_event_slices",
    ) == [(0, 5, 5, "old", 1), (10, 10, 10, "a", 2), (40, -1, 10, "b", 3)]
    assert query(
        phone.trace(),
        "SELECT android_battery_stats_counter_to_string('battery_stats.wifi', 1.0),"
        " android_battery_stats_counter_to_string('battery_stats.wifi', -1.0),"
        " android_battery_stats_counter_to_string('battery_stats.brightness', 3.0)",
    ) == [("on", "unknown", "3.0")]


def test_dvfs():
    phone = until(50)
    phone.counter(SYSTEM_SERVER, "domain@1 Frequency", {10: 100, 20: 500})
    phone.counter(SYSTEM_SERVER, "other Frequency", {10: 1})
    assert query(phone.trace(), "SELECT ts, value, dur FROM android_dvfs_counters") == [
        (10, 100, 10),
        (20, 500, 30),
    ]
    assert query(phone.trace(), "SELECT * FROM android_dvfs_counter_stats") == [
        ("domain@1 Frequency", 500, 100, 10, 400)
    ]
    assert query(phone.trace(), "SELECT value, dur, pct FROM android_dvfs_counter_residency") == [
        (100, 10, 25),
        (500, 30, 75),
    ]


@pytest.mark.parametrize(
    "capacities, kinds",
    [
        ([100, 100], [None, None]),
        ([100, 100, 900], ["little", "little", "big"]),
        ([100, 400, 600, 900], ["little", "medium", "medium", "big"]),
    ],
)
def test_clusters(capacities, kinds):
    cpus = [message(processor_1="x", capacity_3=capacity) for capacity in capacities]
    assert query(
        trace(packet(0, cpu_info_67=message(cpus_1=cpus))),
        "SELECT cpu, cluster_type FROM android_cpu_cluster_mapping ORDER BY cpu",
    ) == list(enumerate(kinds))


def test_cpu_time_by_uid():
    phone = Device(unit=MS)
    phone.packages(com_example_app=10123)
    for ts, more_ms in (100, 1000), (200, 50):
        times = message(clusters_1=1, uids_2=packed([10123]), ms_3=packed([more_ms]))
        phone.add(ts, cpu_per_uid_119=times)
    assert query(
        phone.trace(),
        "SELECT uid, cluster, total_cpu_millis, package_name FROM android_cpu_per_uid_track",
    ) == [(10123, 0, 50, "com.example.app")]
    assert query(
        phone.trace(), "SELECT dur, diff_ms, cpu_ratio FROM android_cpu_per_uid_counter"
    ) == [(100 * MS, 50, 0.5)]


@pytest.mark.parametrize(
    "select, expected",
    [
        (
            "* FROM android_gpu_frequency",
            [(10, 20, 0, 300, None, 600), (30, 20, 0, 600, 300, None)],
        ),
        ("* FROM android_mali_gpu_power_state", [(15, 35, 2)]),
        ("ts, dur, gpu_memory FROM android_gpu_memory_per_process", [(20, 31, 4096)]),
        ("uid, gpu_id FROM android_gpu_work_period_track", [(10123, 0)]),
    ],
)
def test_gpu(select, expected):
    phone = until(50)
    phone.event(10, SYSTEM_SERVER, "gpu_frequency", gpu_id=0, state=300)
    phone.event(30, SYSTEM_SERVER, "gpu_frequency", gpu_id=0, state=600)
    phone.event(15, SYSTEM_SERVER, "mali_gpu_power_state", from_state=0, to_state=2)
    phone.event(20, SYSTEM_SERVER, "gpu_mem_total", pid=SYSTEM_SERVER, size=4096)
    phone.event(
        40,
        SYSTEM_SERVER,
        "gpu_work_period",
        gpu_id=0,
        uid=10123,
        start_time_ns=30,
        end_time_ns=40,
        total_active_duration_ns=5,
    )
    assert query(phone.trace(), f"SELECT {select}") == expected


def test_network_packets():
    phone = Device()
    phone.packages(com_example_app=10123)
    sent = message(
        direction_1=2,
        iface_2="wlan",
        length_3=70,
        uid_4=10123,
        tag_5=255,
        protocol_6=17,
        remote_port_9=53,
    )
    phone.add(10, network_packet_88=sent)
    assert query(
        phone.trace(),
        "SELECT ts, package_name, iface, direction, packet_length, packet_transport, socket_tag,"
        " socket_tag_int, remote_port FROM android_network_packets",
    ) == [(10, "com.example.app", "wlan", "Transmitted", 70, "IPPROTO_UDP", "0xff", 255, 53)]


def test_time_that_a_radio_is_up():
    traffic = """
        WITH traffic(id, ts, dur, radio, packet_count, packet_length) AS (
          VALUES (1, 0, 8, 'a', 3, 30), (2, 2, 0, 'a', 1, 10), (3, 11, 0, 'a', 1, 10),
            (4, 50, 0, 'a', 1, 10), (5, 3, 0, 'b', 1, 10)
        )"""
    assert script(
        None, f"{traffic} SELECT * FROM android_network_uptime_spans!(traffic, (radio), 5)"
    ) == [("a", 0, 16, 5, 50), ("a", 50, 5, 1, 10), ("b", 3, 5, 1, 10)]
    assert script(
        None,
        f"{traffic} SELECT * FROM android_network_uptime_cost!(traffic, (radio), 5) ORDER BY id",
    ) == [(1, 11), (2, 2), (3, 3), (4, 5), (5, 5)]
