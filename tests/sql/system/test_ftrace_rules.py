"""Ftrace events that become counters and slices through parsers/trackers/ftrace/rules."""

import pytest

from shell import query
from traces.ftrace import bundle, event, process_tree, system_info
from traces.proto import trace

TID = 7
ARGS = """(SELECT group_concat(key || '=' || display_value, ' ') FROM (
    SELECT * FROM args WHERE arg_set_id = e.arg_set_id ORDER BY key))"""


def recorded(*events, before=()):
    """Thread 7, of process 5, has an event on CPU 1 every 10 ns. Each is (kind, fields)."""
    stamped = [event(10 * i, TID, kind, **fields) for i, (kind, fields) in enumerate(events, 1)]
    tree = process_tree(1, [(5, 1, "app")], [(TID, 5, "worker")])
    return trace(*before, tree, bundle(1, *stamped, symbols={1: "do_work"}))


def e(kind, /, **fields):
    return kind, fields


def slices(data, track="coalesce(t.name, t.type)"):
    return query(
        data,
        f"""
        SELECT {track}, e.name, ts, dur, {ARGS}
        FROM slice e JOIN track t ON t.id = track_id ORDER BY ts, e.id""",
    )


def counters(data):
    return query(
        data,
        """
        SELECT t.name, ts, value FROM counter c JOIN track t ON t.id = track_id ORDER BY c.id""",
    )


THREAD = "thread_execution"
SLICES = {
    "irq": (
        [
            e("irq_handler_entry", name="uart"),
            e("irq_handler_exit", ret=1),
            e("local_timer_entry"),
            e("local_timer_exit"),
        ],
        [
            ("Irq Cpu 1", "IRQ (uart)", 10, 10, "ret=handled"),
            ("Irq Cpu 1", "IRQ (LocalTimer)", 30, 10, None),
        ],
    ),
    "softirq": (
        [e("softirq_entry", vec=3), e("softirq_exit", vec=3), e("softirq_entry", vec=99)],
        [("SoftIrq Cpu 1", "NET_RX", 10, 10, "vec=3")],
    ),
    "hrtimer": (
        [e("hrtimer_expire_entry", function=1), e("hrtimer_expire_exit")],
        [("Hrtimer Cpu 1", "do_work", 10, 10, None)],
    ),
    "work_without_a_symbol": (
        [e("workqueue_execute_start", function=0xABC), e("workqueue_execute_end")],
        [(THREAD, "0xabc", 10, 10, "cpu=1")],
    ),
    "signals": (
        [e("signal_generate", pid=9, sig=15), e("signal_deliver", sig=15), e("mark_victim", pid=9)],
        [
            (THREAD, "signal_generate", 10, 0, "signal.sig=15"),
            (THREAD, "signal_deliver", 20, 0, "signal.sig=15"),
            (THREAD, "mem.oom_kill", 30, 0, None),
        ],
    ),
    "hotplug": (
        [e("cpuhp_enter", cpu=3, idx=44), e("cpuhp_exit", cpu=3)],
        [("CPU Hotplug 3", "cpuhp(44)", 10, 10, "action_cpu=1 cpuhp_idx=44")],
    ),
    "traced_calls": (
        [
            e("funcgraph_entry", func=1),
            e("funcgraph_exit", func=1),
            e("kprobe_event", name="f", type=1),
            e("kprobe_event", name="g", type=3),
            e("kprobe_event", name="f", type=2),
        ],
        [
            ("Funcgraph", "do_work", 10, 10, None),
            (THREAD, "f", 30, 20, None),
            (THREAD, "g", 40, 0, None),
        ],
    ),
    "overlapping_buffers": (
        [
            e("dma_heap_stat", inode=1, len=4096),
            e("dma_heap_stat", inode=2, len=8192),
            e("dma_heap_stat", inode=1, len=-4096),
            e("ion_stat", buffer_id=1, len=1024),
        ],
        [
            ("mem.dma_buffer", "4 kB", 10, 20, None),
            ("mem.dma_buffer", "8 kB", 20, -1, None),
            ("mem.ion_buffer", "1 kB", 40, -1, None),
        ],
    ),
    "reclaim": (
        [
            e("mm_vmscan_direct_reclaim_begin", order=2),
            e("mm_shrink_slab_start", shrink=1, total_scan=5, priority=-1),
            e("mm_shrink_slab_end", retval=4),
            e("mm_vmscan_direct_reclaim_end", nr_reclaimed=9),
        ],
        [
            (
                THREAD,
                "mm_vmscan_direct_reclaim",
                10,
                30,
                "direct_reclaim_gfp_flags=0 direct_reclaim_may_writepage=0 "
                "direct_reclaim_nr_reclaimed=9 direct_reclaim_order=2",
            ),
            (
                THREAD,
                "mm_vmscan_shrink_slab",
                20,
                10,
                "freed=4 priority=-1 shrink_name=do_work total_scan=5",
            ),
        ],
    ),
    "kswapd_that_scanned_nothing": (
        [
            e("pixel_mm_kswapd_wake"),
            e("pixel_mm_kswapd_done", delta_nr_scanned=3, delta_nr_reclaimed=2),
            e("pixel_mm_kswapd_wake"),
            e("pixel_mm_kswapd_done", delta_nr_scanned=0, delta_nr_reclaimed=0),
        ],
        [
            (
                THREAD,
                "kswapd_efficiency",
                10,
                10,
                "efficiency %=67 pages reclaimed=2 pages scanned=3",
            ),
            (THREAD, "kswapd_efficiency", 30, 10, "pages reclaimed=0 pages scanned=0"),
        ],
    ),
    "wakelock_with_two_holders": (
        [
            e(f"wakeup_source_{change}activate", name="alarm")
            for change in ("de", "", "", "de", "de")
        ],
        [("Wakelock(alarm)", "Wakelock(alarm)", 20, 30, None)],
    ),
    "runtime_power": (
        [e("rpm_status", name="usb", status=status) for status in (1, 0, 2, -1)],
        [
            ("linux_rpm", "Resuming", 10, 10, None),
            ("linux_rpm", "Active", 20, 10, None),
            ("linux_rpm", "Invalid State", 40, -1, None),
        ],
    ),
    "suspended": (
        [e("suspend_resume_minimal", start=1), e("suspend_resume_minimal", start=0)],
        [("Suspend/Resume Minimal", "Suspended", 10, 10, None)],
    ),
    "firmware_at_its_own_time": (
        [
            e("fwtp_perfetto_slice", name="boost", begin=1, timestamp=3),
            e("fwtp_perfetto_slice", name="boost", begin=0, timestamp=8),
        ],
        [("boost", "boost", 3, 5, None)],
    ),
    "block": (
        [e("block_io_start", dev=8, sector=64), e("block_io_done", dev=8, sector=64)],
        [("block_io", "block_io", 10, 10, "sector=64")],
    ),
    "ufs": (
        [e("ufshcd_command", tag=4, opcode=0x2A, group_id=22), e("ufshcd_command", tag=4, str_t=1)],
        [("io.ufs.command.tag[004]", "WRITE (10) (GID=0x16)", 10, 10, None)],
    ),
    "file_read": (
        [
            e("android_fs_dataread_end", ino=1),
            e("android_fs_dataread_start", ino=1, pathbuf="/a"),
            e("android_fs_dataread_end", ino=1, bytes=9),
        ],
        [
            (
                "android_fs",
                "android_fs_data_read",
                20,
                10,
                "bytes_read_end=9 bytes_read_start=0 file_path=/a offset_end=0 offset_start=0",
            )
        ],
    ),
    "checkpoint": (
        [e("f2fs_write_checkpoint", dev=2, reason=5, phase=phase) for phase in range(3)],
        [
            (
                "f2fs_ckpt 7",
                "F2fs Write Checkpoint",
                10,
                20,
                "dev=2 reason_int=5 reason_str[0]=Umount reason_str[1]=Sync",
            )
        ],
    ),
    "i2c": (
        [
            e("i2c_write", adapter_nr=900),
            e("i2c_read", adapter_nr=900, msg_nr=1),
            e("i2c_result", adapter_nr=900, nr_msgs=2),
        ],
        [(THREAD, "i2c-900", 10, 20, None)],
    ),
    "tcp": (
        [
            e("inet_sock_set_state", protocol=6, family=2, skaddr=77, newstate=2),
            e("inet_sock_set_state", protocol=17, family=2, skaddr=78, newstate=2),
            e("inet_sock_set_state", protocol=6, family=10, skaddr=79, newstate=10),
            e("inet_sock_set_state", protocol=6, family=2, skaddr=77, newstate=1, sport=1, dport=2),
            e("tcp_retransmit_skb", sport=1, dport=2),
        ],
        [
            ("TCP stream#1", "TCP_SYN_SENT(pid=7)", 10, 30, None),
            ("TCP stream#2", "TCP_LISTEN", 30, -1, None),
            ("TCP stream#1", "TCP_ESTABLISHED(sport=1,dport=2)", 40, -1, None),
            ("TCP Retransmit Skb", "sport=1,dport=2", 50, 0, None),
        ],
    ),
    "receive_offload": (
        [e("napi_gro_receive_entry", name="eth0", len=60), e("napi_gro_receive_exit", ret=3)],
        [("Napi Gro Cpu 1", "eth0", 10, 10, "len=60 ret=3")],
    ),
    "secure_world": (
        [
            e("scm_call_start", x0=255),
            e("scm_call_end"),
            e("trusty_ipc_read", srv_name="key"),
            e("trusty_ipc_read_end", len_or_err=-5),
        ],
        [
            (THREAD, "scm id=0xff", 10, 10, None),
            (THREAD, "tipc_read: key", 30, 10, None),
            (THREAD, "tipc_err_read:len_or_err= -5", 40, 0, None),
        ],
    ),
    "hypervisor": (
        [e("hyp_enter"), e("hypervisor_host_smc", id=4, forwarded=1), e("hyp_exit")],
        [("pkVM Hypervisor CPU 1", "hyp", 10, 20, "forwarded=1 hyp_enter_reason=host_smc id=4")],
    ),
    "display": (
        [
            e("dpu_disp_dpu_underrun", id=1, vsync_count=8),
            e("panel_settings_lite", panel_index=0, vrr=1, max_rr=120),
        ],
        [
            ("underrun[1]", "disp_dpu_underrun", 10, 0, "pending_frame=0 vsync_count=8"),
            (
                "panel_settings_lite[0]",
                "panel_settings_lite",
                20,
                0,
                "max_rr=120 min_rr=0 te_freq=0 vrr=true",
            ),
        ],
    ),
    "virtio_video_commands_that_overlap": (
        [e("virtio_video_cmd", stream_id=3, type=0x105), e("virtio_video_cmd", stream_id=3)],
        [
            ("virtio_video stream #3 Requests", "RESOURCE_QUEUE", 10, 100000, None),
            ("virtio_video stream #3 Requests", "Unknown", 20, 100000, None),
        ],
    ),
}

COUNTERS = {
    "oom_score_without_its_sign": (
        [e("oom_score_adj_update", pid=TID, oom_score_adj=0x10000 - 900)],
        [("oom_score_adj", 10, -900)],
    ),
    "faults": (
        [e("mm_event_record", type=1, count=3, max_lat=9, avg_lat=4), e("mm_event_record", type=9)],
        [
            ("mem.mm.maj_flt.count", 10, 3),
            ("mem.mm.maj_flt.max_lat", 10, 9),
            ("mem.mm.maj_flt.avg_lat", 10, 4),
        ],
    ),
    "ion": (
        [
            e("ion_heap_shrink", heap_name="system", len=30, total_allocated=100),
            e("ion_stat", len=5, total_allocated=75),
        ],
        [
            ("mem.ion.system", 10, 70),
            ("mem.ion_change.system", 10, -30),
            ("mem.ion", 20, 75),
            ("mem.ion_change", 20, 5),
        ],
    ),
    "dma_buffers": (
        [
            e("dma_heap_stat", len=-8, total_allocated=16),
            e("dmabuf_rss_stat", rss=16),
            e("fastrpc_dma_stat", cid=3, len=2, total_allocated=6),
        ],
        [
            ("mem.dma_heap", 10, 16),
            ("mem.dma_heap_change", 10, -8),
            ("mem.dmabuf_rss", 20, 16),
            ("mem.fastrpc[CDSP]", 30, 6),
            ("mem.fastrpc_change[CDSP]", 30, 2),
        ],
    ),
    "clocks": (
        [
            e("clock_set_rate", name="mif", state=800),
            e("clock_enable", name="mif", state=1),
            e("devfreq_frequency", dev_name="17.devfreq_int", freq=5),
            e("devfreq_frequency", dev_name="gpu", freq=6),
        ],
        [
            ("mif Frequency", 10, 800),
            ("mif State", 20, 1),
            ("devfreq_int", 30, 5),
            ("devfreq_gpu", 40, 6),
        ],
    ),
    "thermal": (
        [
            e("thermal_temperature", thermal_zone="skin", temp=-500),
            e("cdev_update", type="fan", target=2),
            e("thermal_exynos_acpm_bulk", tz_id=3, current_temp=60, cdev_state=1, timestamp=15),
            e("thermal_exynos_acpm_bulk", tz_id=30, timestamp=16),
            e("param_set_value_cpm", body="x"),
        ],
        [
            ("skin Temperature", 10, -500),
            ("GPU Temperature", 15, 60),
            ("Tj-GPU Cooling Device", 15, 1),
            ("fan Cooling Device", 20, 2),
        ],
    ),
    "load": (
        [e("sched_cpu_util_cfs", cpu=2, cpu_util=100, capacity=400, nr_running=3)],
        [("Cpu 2 Util", 10, 100), ("Cpu 2 Cap", 10, 400), ("Cpu 2 Nr Running", 10, 3)],
    ),
    "ufs": (
        [e("ufshcd_command", doorbell=0b1011), e("ufshcd_clk_gating", state=1)],
        [("io.ufs.command.count", 10, 3), ("io.ufs.clkgating (OFF:0/REQ_OFF/REQ_ON/ON:3)", 20, 3)],
    ),
    "network_totals": (
        [
            e("netif_receive_skb", name="a", len=1000),
            e("netif_receive_skb", name="b", len=1000),
            e("netif_receive_skb", name="a", len=1000),
            e("net_dev_xmit", name="a", len=9000, rc=1),
            e("net_dev_xmit", name="a", len=2048),
            e("kfree_skb", protocol=0x806),
            e("kfree_skb", protocol=0x800),
        ],
        [
            ("a Received KB", 10, 0),
            ("b Received KB", 20, 0),
            ("a Received KB", 30, 1),
            ("a Transmitted KB", 50, 2),
            ("Kfree Skb IP Prot", 70, 1),
        ],
    ),
}


@pytest.mark.parametrize("name", SLICES)
def test_slices(name):
    events, expected = SLICES[name]
    assert slices(recorded(*events)) == expected


@pytest.mark.parametrize("name", COUNTERS)
def test_counters(name):
    events, expected = COUNTERS[name]
    assert counters(recorded(*events)) == expected


def test_one_event_feeds_a_family_of_counters():
    found = counters(
        recorded(
            e("f2fs_iostat", dev=0xFE05, app_wio=11),
            e("f2fs_iostat_latency", dev=1, n_wr_as_cnt=12),
            e("bcl_irq_trigger", id=4, throttle=0, cpu0_limit=99, voltage=13),
        )
    )
    assert len(found) == 22 + 27 + 9
    assert [row for row in found if row[2]] == [
        ("f2fs_iostat.[254:5].write_app_total", 10, 11),
        ("f2fs_iostat_latency.[0:1].write_async_node_cnt", 20, 12),
        ("bcl_irq_id", 30, -1),
        ("bcl_irq_voltage", 30, 13),
    ]


def test_resident_memory_goes_to_the_owner_of_the_address_space():
    data = trace(
        process_tree(1, [(5, 1, "app")], [(TID, 5, "worker")]),
        bundle(
            0,
            event(10, TID, "rss_stat", member=1, size=100, curr=1, mm_id=42),
            event(20, 30, "rss_stat_throttled", member=1, size=50, curr=0, mm_id=42),
            event(30, 30, "rss_stat", member=1, size=9, curr=0, mm_id=43),
            event(40, 30, "rss_stat", member=2, size=7),
            event(50, 30, "rss_stat", member=2, size=-1),
        ),
    )
    assert (
        query(
            data,
            """
        SELECT t.name, pid, value FROM counter c JOIN track t ON t.id = track_id
        LEFT JOIN process_counter_track USING (type) LEFT JOIN process USING (upid)
        ORDER BY ts""",
        )
        == [("mem.rss.anon", 5, 100), ("mem.rss.anon", 5, 50), ("mem.swap", None, 7)]
    )
    assert query(data, "SELECT name, value FROM stats WHERE name GLOB 'rss_*' AND value") == [
        ("rss_stat_negative_size", 1),
        ("rss_stat_unknown_thread_for_mm_id", 1),
    ]


@pytest.mark.parametrize("release, dur, migrated", [("5.10.1", 10, 3), ("6.1.0-rc1", 30, 8)])
def test_the_kernel_decides_which_event_ends_a_contiguous_allocation(release, dur, migrated):
    data = recorded(
        e("cma_alloc_start"),
        e("cma_alloc_info", nr_migrated=3),
        e("mm_alloc_contig_migrate_range_info", nr_migrated=8),
        e("cma_alloc_finish"),
        before=[system_info(release)],
    )
    assert (
        query(
            data,
            """
        SELECT name, dur, extract_arg(arg_set_id, 'cma_nr_migrated') FROM slice""",
        )
        == [("mm_cma_alloc", dur, migrated)]
    )


def test_a_suspend_that_fails_to_freeze_still_ends():
    steps = [
        ("suspend_enter", 1),
        ("freeze_processes", 1),
        ("freeze_processes", 0),
        ("thaw_processes", 1),
        ("thaw_processes", 0),
    ]
    data = recorded(
        *(e("suspend_resume", action=action, start=start) for action, start in steps),
        e("device_pm_callback_start", device="d", driver="r", pm_ops="noirq bus", event=16),
        e("device_pm_callback_end", device="d", driver="r"),
    )
    assert (
        query(
            data,
            """
        SELECT name, ts, dur, extract_arg(arg_set_id, 'callback_phase')
        FROM slice ORDER BY ts""",
        )
        == [
            ("suspend_enter(0)", 10, 40, None),
            ("freeze_processes(0)", 20, 10, None),
            ("thaw_processes(0)", 40, 10, None),
            ("d r", 60, 10, "resume:noirq"),
        ]
    )


def test_a_flow_follows_a_video_buffer():
    buffer = dict(minor=1, sequence=2, type=9, index=3, flags=0x4003)
    data = recorded(e("v4l2_qbuf", **buffer), e("vb2_v4l2_buf_done"), e("v4l2_dqbuf", **buffer))
    assert (
        query(
            data,
            """
        SELECT a.name, b.ts, extract_arg(a.arg_set_id, 'flags'), extract_arg(a.arg_set_id, 'type')
        FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in""",
        )
        == [
            (
                "VIDIOC_QBUF minor=1 seq=2 type=9 index=3",
                30,
                "MAPPED|QUEUED|TIMESTAMP_MASK|TIMESTAMP_COPY",
                "VIDEO_CAPTURE_MPLANE",
            )
        ]
    )
