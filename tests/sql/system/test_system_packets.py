"""The packets that a system trace holds besides ftrace: polled counters, power, logs, lists."""

import struct

import pytest

from shell import query
from traces.proto import Fixed, message, packed, packet, trace, varint

BOOT, WALL = 6, 1


def counters(*packets):
    return query(
        trace(*packets),
        """
        SELECT t.name, ts, value FROM counter c JOIN track t ON t.id = track_id ORDER BY ts, 1""",
    )


def slices(*packets, arg=""):
    return query(
        trace(*packets),
        f"""
        SELECT t.name, s.name, ts, dur, extract_arg(arg_set_id, '{arg}')
        FROM slice s JOIN track t ON t.id = track_id ORDER BY ts, s.id""",
    )


def metadata(name, *packets):
    select = f"SELECT coalesce(str_value, int_value) FROM metadata WHERE name = '{name}'"
    return [value for value, in query(trace(*packets), select)]


@pytest.mark.parametrize(
    "polled, expected",
    [
        (dict(meminfo_1=message(key_1=2, kb_2=3)), [("MemFree", 3072)]),
        (dict(vmstat_2=message(key_1=1, value_2=3)), [("nr_free_pages", 3)]),
        (dict(meminfo_1=message(key_1=9999, kb_2=3)), []),
        (dict(forks_4=8), [("num_forks", 8)]),
        (dict(irq_6=message(irq_1=4, count_2=9)), [("num_irq (id: 4)", 9)]),
        (dict(devfreq_10=message(key_1="mif", value_2=5)), [("mif Frequency", 5)]),
        (dict(cpufreq_11=[300, 400]), [("cpufreq", 300), ("cpufreq", 400)]),
        (
            dict(buddy_12=message(node_1="0", zone_2="DMA", free_3=[7, 2])),
            [("mem.buddyinfo[0][DMA][4 kB]", 7), ("mem.buddyinfo[0][DMA][8 kB]", 2)],
        ),
        (dict(psi_14=message(resource_1=3, ns_2=50)), [("psi.io.some", 50)]),
        (dict(thermal_15=message(temp_2=41, type_3="skin")), [("skin", 41)]),
        (
            dict(idle_16=message(cpu_1=2, state_2=message(name_1="C1", us_2=6))),
            [("cpuidle2.C1", 6)],
        ),
        (dict(gpufreq_17=[600]), [("gpufreq", 600_000)]),
        (
            dict(slab_18=message(name_1="dentry", pages_2=2, slabs_3=3)),
            [("mem.slab.dentry", 24576)],
        ),
    ],
)
def test_system_stats(polled, expected):
    found = counters(packet(10, sys_stats_7=message(**polled)))
    assert sorted((name, value) for name, _, value in found) == expected


def test_a_disk_shows_the_change_between_polls():
    def poll(ts, sectors, ms):
        return packet(ts, stats_7=message(disk_13=message(name_1="sda", read_2=sectors, ms_3=ms)))

    assert [row for row in counters(poll(10, 100, 5), poll(20, 4196, 505)) if row[2]] == [
        ("diskstat.[sda].read_amount", 20, 2),
        ("diskstat.[sda].read_throughput", 20, 4),
    ]


def test_process_stats():
    process = message(pid_1=5, rss_3=2, oom_10=-17, file_15=message(fd_1=3, path_2="/dev/null"))
    polled = packet(10, process_stats_9=message(process_1=process))
    assert counters(polled) == [("mem.rss", 10, 2048), ("oom_score_adj", 10, -17)]
    assert (
        query(
            trace(polled),
            """
        SELECT pid, fd, path FROM filedescriptor JOIN process USING (upid)""",
        )
        == [(5, 3, "/dev/null")]
    )


def test_a_battery_that_reports_energy():
    battery = message(name_5="BAT0", ua_3=-2000000, uwh_6=8000, uv_7=4000000)
    assert counters(packet(10, battery_38=battery)) == [
        ("batt.BAT0.charge_uah", 10, 2000),
        ("batt.BAT0.current_ua", 10, -2000000),
        ("batt.BAT0.power_mw", 10, 8000),
        ("batt.BAT0.voltage_uv", 10, 4000000),
    ]


def test_power_rails_have_their_own_times():
    rails = [message(index_1=1, name_2="S2M_VDD_CPUCL2"), message(index_1=2, name_2="X")]
    readings = [message(index_1=i, ms_2=i, uws_3=70) for i in (2, 1, 3)]
    assert counters(packet(9, rails_40=message(rail_1=rails, reading_2=readings))) == [
        ("power.rails.cpu.big", 1000000, 70),
        ("power.X_uws", 2000000, 70),
    ]


def test_energy_estimates_and_residency():
    consumers = message(list_1=message(consumer_1=message(id_1=4, type_3="CPU", name_4="big")))
    estimate = message(id_2=4, uws_3=30, uid_4=message(uid_1=1000, uws_2=20))
    state = message(entity_1=1, state_2=2, entity_3="wifi", state_4="on")
    assert sorted(
        counters(
            packet(1, energy_77=consumers),
            packet(10, energy_77=estimate),
            packet(
                20, residency_91=message(state_1=state, reading_2=message(e_1=1, s_2=2, ms_3=6))
            ),
        )
    ) == [("Entity residency: wifi is on", 20, 6), ("big", 10, 20), ("big", 10, 30)]


def test_logcat_is_moved_from_the_wall_clock():
    clocks = message(clock_1=[message(id_1=BOOT, ns_2=0), message(id_1=WALL, ns_2=1000)])
    lines = [
        message(pid_2=5, tid_3=6, ns_5=1020, tag_6="am_kill", arg_9=message(name_1="n", int_2=3)),
        message(pid_2=5, tid_3=6, ns_5=1010, tag_6="App", prio_7=6, text_8="failed"),
    ]
    data = trace(packet(clocks_6=clocks), packet(50, log_39=message(event_1=lines)))
    assert (
        query(
            data,
            """
        SELECT ts, tid, prio, tag, msg FROM android_logs JOIN thread USING (utid)""",
        )
        == [(10, 6, 6, "App", "failed"), (20, 6, 4, "am_kill", " n=3")]
    )


def test_the_journal_is_in_logs_only():
    entry = message(pid_1=5, prio_5=3, text_7="up", unit_10="a.service")
    data = trace(packet(10, journal_132=entry))
    assert (
        query(
            data,
            """
        SELECT log_source, msg, extract_arg(arg_set_id, 'systemd_unit') FROM logs""",
        )
        == [("systemd_journald", "up", "a.service")]
    )
    assert query(data, "SELECT count(*) FROM android_logs") == [(0,)]


def test_packages_and_games():
    package = message(name_1="com.game", uid_2=10001, debuggable_3=1, version_5=7)
    game = message(name_1="com.game", mode_3=2, modes_4=message(id_1=2, fps_4=Fixed("f", 90)))
    data = trace(
        packet(packages_47=message(package_1=[package] * 2)), packet(games_83=message(game_1=game))
    )
    assert (
        query(
            data,
            """
        SELECT p.uid, debuggable, version_code, standard_mode_supported, perf_mode_fps
        FROM package_list p JOIN android_game_intervention_list USING (package_name)""",
        )
        == [(10001, 1, 7, 0, 90)]
    )


def test_system_info():
    info = packet(
        info_45=message(
            uname_1=message(system_1="Linux", release_3="6.1"),
            ram_16=7600000000,
            fingerprint_2="maker/phone/phone:11/RQ1A/42:user/release-keys",
        )
    )
    assert (
        query(
            trace(info),
            """
        SELECT release, android_sdk_version, system_ram_gb FROM machine""",
        )
        == [("6.1", 30, 8)]
    )
    assert (
        query(
            trace(info),
            """
        SELECT extract_metadata('android_incremental_build'),
          extract_metadata_for_machine(0, 'system_name'),
          extract_metadata_for_machine(1, 'system_name'),
          extract_metadata_for_trace(0, 'trace_type'), extract_exact_metadata(0, 0, 'system_name')
        """,
        )
        == [("42", "Linux", None, "proto", None)]
    )


def test_clusters_are_numbered_from_the_slowest():
    cpus = [message(model_1="arm", khz_2=[100, top]) for top in (900, 500, 900)]
    data = trace(packet(cpus_67=message(cpu_1=cpus)))
    assert (
        query(
            data,
            """
        SELECT c.cpu, cluster_id, max(freq)
        FROM cpu c JOIN cpu_available_frequencies USING (ucpu) GROUP BY 1""",
        )
        == [(0, 1, 900), (1, 0, 500), (2, 1, 900)]
    )


def test_frame_timeline():
    def frame(ts, **event):
        return packet(ts, frame_76=message(**event))

    surface = dict(token_2=100, display_3=200, pid_4=5, layer_5="Main")
    data = trace(
        frame(10, expected_3=message(cookie_1=1, **surface)),
        frame(11, actual_4=message(cookie_1=2, present_6=2, jank_9=64, **surface)),
        frame(20, end_5=message(cookie_1=1)),
        frame(30, end_5=message(cookie_1=2)),
        frame(31, actual_2=message(cookie_1=3, token_2=200, pid_3=9, present_4=1, jank_7=1)),
        frame(40, end_5=message(cookie_1=3)),
    )
    assert (
        query(
            data,
            """
        SELECT ts, dur, layer_name FROM expected_frame_timeline_slice""",
        )
        == [(10, 10, "Main")]
    )
    assert (
        query(
            data,
            """
        SELECT dur, jank_type, jank_tag, present_type FROM actual_frame_timeline_slice""",
        )
        == [
            (19, "App Deadline Missed", "Self Jank", "Late Present"),
            (9, "None", "No Jank", "On-time Present"),
        ]
    )
    assert query(data, "SELECT slice_out, slice_in FROM flow") == [(1, 2)]


def test_the_phases_of_a_graphics_buffer():
    steps = [(10, 1), (20, 2), (25, 4), (30, 5), (45, 8)]
    data = trace(
        *(
            packet(
                ts, frame_57=message(e_1=message(frame_1=7, type_2=kind, layer_3="L", buffer_5=1))
            )
            for ts, kind in steps
        )
    )
    assert (
        query(
            data,
            """
        SELECT t.name, ts, dur FROM frame_slice JOIN track t ON t.id = track_id
        WHERE t.name NOT GLOB 'Buffer*' ORDER BY ts""",
        )
        == [("APP_1 L", 10, 10), ("GPU_1 L", 20, 5), ("SF_1 L", 30, 15), ("Display_L", 45, -1)]
    )


def test_network_packets_are_named_for_their_app():
    socket = message(direction_1=2, interface_2="wlan0", uid_4=10001, protocol_6=6, flags_7=0x12)
    batch = message(socket_2=socket, offsets_3=packed([0, 5]), lengths_4=packed([60, 70]))
    packages = packet(packages_47=message(package_1=message(name_1="com.app", uid_2=10001)))
    assert slices(packages, packet(10, bundle_92=batch), arg="packet_tcp_flags") == [
        ("wlan0 Transmitted", "com.app", 10, 0, ".s..a..."),
        ("wlan0 Transmitted", "com.app", 15, 0, ".s..a..."),
    ]


def test_app_wakelocks_and_bluetooth():
    interned = message(wakelock_42=message(iid_1=1, tag_2="sync", flags_3=1))
    changes = message(ids_1=packed([1, 1]), changes_2=packed([0 << 1 | 1, 8 << 1]))
    assert slices(
        packet(10, flags_13=1, interned_12=interned, wakelocks_116=changes),
        packet(30, bluetooth_114=message(type_1=1, duration_4=2)),
        arg="TracePacketType",
    ) == [
        ("app_wakelock_events", "sync", 10, 8, None),
        ("BluetoothTraceEvent", "BluetoothTraceEvent", 30, 2, "HCI_CMD"),
    ]


def test_a_total_that_stood_still_is_repeated_before_it_moves():
    def poll(ts, ms, **more):
        return packet(ts, wakelocks_115=message(ids_2=packed([1]), ms_3=packed([ms]), **more))

    first = poll(10, 5, wakelock_1=message(id_1=1, name_2="alarm", type_3=1)) + message(flags_13=1)
    assert counters(first, poll(20, 0), poll(30, 0), poll(40, 2)) == [
        ("alarm", 10, 5e6),
        ("alarm", 30, 5e6),
        ("alarm", 40, 7e6),
    ]


def test_cpu_time_by_uid():
    def poll(ts, ms):
        return packet(ts, cpu_119=message(clusters_1=1, uids_2=packed([10001]), ms_3=packed([ms])))

    assert counters(poll(10, 100) + message(flags_13=1), poll(20, 4)) == [
        ("CPU for Apps CL0", 10, 0),
        ("CPU for UID 10001 CL0", 10, 100),
        ("CPU for Apps CL0", 20, 4),
        ("CPU for UID 10001 CL0", 20, 104),
    ]


def test_system_properties():
    properties = [
        message(key_1=f"debug.tracing.{key}", value_2=value)
        for key, value in [("plug_type", "2"), ("screen_state", "x"), ("other", "1")]
    ]
    assert counters(
        packet(10, properties_86=message(property_1=properties)),
        packet(20, display_70=message(state_1=2)),
    ) == [("PlugType", 10, 2), ("ScreenState", 20, 2)]


def test_a_kernel_that_reports_each_task_apart():
    def change(ts, tid, state):
        return packet(ts, task_117=message(cpu_1=0, name_2=f"t{tid}", tid_3=tid, state_4=state))

    running, sleeping = 3, 4
    data = trace(
        change(10, 1, running),
        change(20, 2, running),
        change(20, 1, sleeping),
        change(30, 2, running),
    )
    assert (
        query(
            data,
            """
        SELECT name, ts, dur, end_state FROM sched JOIN thread USING (utid) ORDER BY ts""",
        )
        == [("t1", 10, 10, "S"), ("t2", 20, -1, None)]
    )
    assert (
        query(
            data,
            """
        SELECT value FROM stats WHERE name = 'generic_task_state_invalid_order'""",
        )
        == [(1,)]
    )


def test_the_recordings_settings_and_triggers():
    config = packet(config_33=message(buffer_1=message(kb_1=64), ms_3=500, name_22="night"))
    assert metadata("trace_config_pbtxt", config) == [
        'buffers {\n  size_kb: 64\n}\nduration_ms: 500\nunique_session_name: "night"'
    ]
    assert metadata("trace_uuid", packet(uuid_89=message(high_1=1, low_2=2)), config) == [
        "00000000-0000-0001-0000-000000000002"
    ]
    triggers = [
        packet(10, trigger_46=message(name_1="a")),
        packet(20, clone_113=message(name_1="b")),
    ]
    assert metadata("trace_trigger", *triggers) == ["b"]
    assert [row[:3] for row in slices(*triggers)] == [
        ("Trace Triggers", "a", 10),
        ("Trace Triggers", "b", 20),
    ]


def test_a_file_has_a_size_a_type_and_an_id():
    display = packet(10, display_70=message(state_1=2))
    assert metadata("trace_size_bytes", display) == [len(trace(display))]
    assert metadata("trace_type", display) == ["proto"]
    assert metadata("trace_uuid", display) != metadata("trace_uuid", display, display)


def zigzag(number):
    return varint(number << 1 ^ number >> 63)


@pytest.mark.parametrize(
    "template, arguments, track, name",
    [
        ("■format♦at %05d%%■domain♦rf", zigzag(-12), "Pixel Modem Events: rf", "at -0012%"),
        ("%#x %llu %c", zigzag(-1) + zigzag(2**40) + zigzag(65), None, f"0xffffffff {2**40} A"),
        ("%.*f %s %d", zigzag(1) + struct.pack("<f", 2.5) + b"\x02hi", None, "2.5 hi <ERROR>"),
        ("%n%99999d|%", zigzag(1), None, "%n" + "1".rjust(64) + "|%"),
    ],
)
def test_modem_messages_are_expanded(template, arguments, track, name):
    database = b"TOKENS\0\0" + struct.pack("<IIIi", 1, 0, 9, -1) + template.encode() + b"\0"
    events = message(event_1=struct.pack("<I", 9) + arguments, ns_2=30)
    assert slices(
        packet(tokens_111=message(database_1=database)),
        packet(50, modem_110=events),
        arg="token_id",
    ) == [(track or "Pixel Modem Events", name, 30, 0, 9)]
