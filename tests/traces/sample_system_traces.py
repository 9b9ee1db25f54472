"""Two seconds of a phone: an app grows until it is killed, and the recorder loses some events."""

from traces.ftrace import bundle, event, mark, process_tree, system_info
from traces.proto import message, packet, trace

MS = 10**6
MB = 2**20
APP, KILLER = 100, 50
BOOT_CLOCK, WALL_CLOCK = 6, 1


def kernel_events():
    for step in range(1, 9):
        ts = step * 200 * MS
        yield event(ts, APP, "rss_stat", member=1, size=step * 64 * MB, curr=1, mm_id=1)
        yield event(ts + MS, APP, "irq_handler_entry", irq=9, name="wlan")
        yield event(ts + MS + step * 5000, APP, "irq_handler_exit", irq=9, ret=1)
        heat = 30000 + step * 500
        yield event(ts + 2 * MS, 0, "thermal_temperature", thermal_zone="skin", temp=heat)
    yield event(1700 * MS, KILLER, "oom_score_adj_update", pid=APP, oom_score_adj=900)
    yield mark(1800 * MS, KILLER, f"C|{KILLER}|kill_one_process|{APP}")


def polls():
    rail = message(index_1=0, rail_name_2="S2M_VDD_CPUCL2")
    for second in range(3):
        ts = second * 1000 * MS
        reading = message(index_1=0, energy_3=second * 450000)
        yield packet(ts, power_rails_40=message(rail_1=None if second else rail, data_2=reading))
        yield packet(ts, battery_38=message(charge_uah_1=3000000 - second * 90))
        available = message(key_1=3, kb_2=900000 - second * 250000)
        yield packet(ts, sys_stats_7=message(meminfo_1=available))


def phone():
    clocks = [message(id_1=BOOT_CLOCK, ns_2=0), message(id_1=WALL_CLOCK, ns_2=0)]
    log = message(pid_2=APP, tid_3=APP, ns_5=1500 * MS, tag_6="Gallery", prio_7=6, text_8="OOM")
    return trace(
        packet(clock_snapshot_6=message(clocks_1=clocks)),
        system_info(),
        process_tree(1, [(APP, 1, "com.example.gallery"), (KILLER, 1, "lmkd")]),
        bundle(0, *kernel_events(), lost_events_3=1),
        *polls(),
        packet(1500 * MS, android_log_39=message(events_1=log)),
    )


FILES = {"phone.pftrace": phone}
