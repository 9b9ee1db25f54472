"""Writes the trace of an Android device from what its threads did.

    phone = Device()
    phone.process(200, "com.example.app", threads={201: "RenderThread"})
    phone.slice(200, 10, 30, "bindApplication")
    phone.states(200, {5: "Running", 20: "S"})
    phone.trace()

Stretches are given by their start and end. Each thread has a CPU of its own.
"""

from itertools import count

from traces.ftrace import BLOCKED, RUNNABLE, SLEEPING, bundle, event, mark
from traces.proto import field, message, packet, trace

MS = 1_000_000
SYSTEM_SERVER, SURFACEFLINGER = 100, 300
ON_TIME, APP_LATE, DISPLAY_LATE = 1, 64, 8
ONE_WAY = 1
MONOTONIC, MONOTONIC_RAW, BOOTTIME = 3, 5, 6


class Device:
    def __init__(self, sdk=None, unit=1):
        """Times are in `unit` nanoseconds. The device starts out with system_server."""
        self.unit = unit
        self.ids = count(1)
        self.pids, self.names = {}, {}
        self.events = {}
        self.tree = b""
        clocks = [message(id_1=clock, ts_2=0) for clock in (MONOTONIC, MONOTONIC_RAW, BOOTTIME)]
        self.packets = [
            packet(clock_snapshot_6=message(clocks_1=clocks)),
            packet(system_info_45=message(android_sdk_version_5=sdk)),
        ]
        self.process(SYSTEM_SERVER, "system_server", uid=1000)

    def process(self, pid, name, uid=None, parent=1, threads=None):
        self.tree += field(1, message(pid_1=pid, ppid_2=parent, cmdline_3=name, uid_5=uid))
        self.thread(pid, pid, name[-15:])
        for tid, thread_name in (threads or {}).items():
            self.thread(tid, pid, thread_name)

    def thread(self, tid, pid, name):
        self.tree += field(2, message(tid_1=tid, name_2=name, tgid_3=pid))
        self.pids[tid], self.names[tid] = pid, name

    def packages(self, **uids):
        """Underscores in a name stand for dots."""
        listed = [
            message(name_1=name.replace("_", "."), uid_2=uid, debuggable_3=1, version_code_5=7)
            for name, uid in uids.items()
        ]
        self.packets.append(packet(packages_list_47=message(packages_1=listed)))

    def add(self, ts, **payload):
        self.packets.append(packet(ts * self.unit, **payload))

    def _record(self, ts, tid, data):
        self.events.setdefault(tid, []).append((ts, data))

    def event(self, ts, tid, kind, /, **values):
        self._record(ts, tid, event(ts * self.unit, tid, kind, **values))

    def mark(self, ts, tid, phase, *parts):
        text = "|".join(map(str, (phase, self.pids[tid], *parts)))
        self._record(ts, tid, mark(ts * self.unit, tid, text))

    def slice(self, tid, start, end, name):
        self.mark(start, tid, "B", name)
        self.mark(end, tid, "E")

    def instant(self, tid, ts, name, track=None):
        self.mark(ts, tid, *(("N", track, name) if track else ("I", name)))

    def span(self, tid, start, end, name, track=None):
        """An async slice of the thread's process."""
        cookie = next(self.ids)
        self.mark(start, tid, *(("G", track) if track else ("S",)), name, cookie)
        self.mark(end, tid, *(("H", track) if track else ("F", name)), cookie)

    def counter(self, tid, name, values):
        for ts, value in values.items():
            self.mark(ts, tid, "C", name, value)

    def oom_scores(self, pid, scores):
        for ts, score in scores.items():
            self.event(ts, pid, "oom_score_adj_update", pid=pid, oom_score_adj=score)

    def memory(self, ts, pid, anon_kb, file_kb, swap_kb=0):
        sizes = message(
            pid_1=pid,
            vm_rss_kb_3=anon_kb + file_kb,
            rss_anon_kb_4=anon_kb,
            rss_file_kb_5=file_kb,
            vm_swap_kb_7=swap_kb,
        )
        self.add(ts, process_stats_9=message(processes_1=sizes))

    def states(self, tid, changes):
        """From times to Running, R, S, D, or IO for a D that waits for a disk."""
        name, running = self.names[tid], False
        for ts, state in changes.items():
            if state == "Running":
                switch = event(ts * self.unit, 0, "sched_switch", next_pid=tid, next_comm=name)
                self._record(ts, tid, switch)
            elif running:
                code = {"R": RUNNABLE, "S": SLEEPING}.get(state, BLOCKED)
                self.event(ts, tid, "sched_switch", prev_pid=tid, prev_comm=name, prev_state=code)
            else:
                self.event(ts, 0, "sched_waking", pid=tid, comm=name)
            if state in ("D", "IO"):
                self.event(ts, 0, "sched_blocked_reason", pid=tid, caller=1, io_wait=state == "IO")
            running = state == "Running"

    def _transact(self, sender, sent, receiver, received, **details):
        number = next(self.ids)
        self.event(
            sent,
            sender,
            "binder_transaction",
            debug_id=number,
            to_proc=self.pids[receiver],
            **details,
        )
        self.event(received, receiver, "binder_transaction_received", debug_id=number)

    def call(self, client, start, end, server, taken, replied):
        self._transact(client, start, server, taken)
        self._transact(server, replied, client, end, reply=1, to_thread=client)

    def send(self, client, sent, server, received):
        self._transact(client, sent, server, received, flags=ONE_WAY)

    def _timeline(self, kind, start, end, **fields):
        cookie = next(self.ids)
        self.add(start, frame_timeline_76=field(kind, message(cookie_1=cookie, **fields)))
        self.add(end, frame_timeline_76=message(frame_end_5=message(cookie_1=cookie)))

    def app_frame(self, pid, vsync, expected, actual, jank=ON_TIME, layer="TX - Main#5"):
        """It is shown in the display's frame vsync + 1000."""
        frame = dict(token_2=vsync, display_token_3=vsync + 1000, pid_4=pid, layer_name_5=layer)
        self._timeline(3, *expected, **frame)
        self._timeline(4, *actual, **frame, present_type_6=1, jank_type_9=jank)

    def display_frame(self, vsync, start, end):
        self._timeline(1, start, end, token_2=vsync, pid_3=SURFACEFLINGER)
        self._timeline(2, start, end, token_2=vsync, pid_3=SURFACEFLINGER, jank_type_7=ON_TIME)

    def trace(self):
        # Blocked reasons are those of tid 0, and must come after the switches that they explain.
        threads = sorted(self.events, key=lambda tid: (tid == 0, tid))
        bundles = [
            bundle(
                cpu,
                *(data for _, data in sorted(self.events[tid], key=lambda pair: pair[0])),
                symbols={1: "wait_on_page_bit"},
            )
            for cpu, tid in enumerate(threads)
        ]
        return trace(packet(0, process_tree_2=self.tree), *self.packets, *bundles)
