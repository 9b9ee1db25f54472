"""Traces of Chrome, with its typed track events. Times are in milliseconds."""

from traces import track_events as te
from traces.proto import Fixed, message, packet, trace

BROWSER, COMPOSITOR, RENDERER_MAIN, VIZ, GPU_MAIN, READER, NAMELESS = THREADS = range(11, 18)
OWNERS = {
    BROWSER: (1, "CrBrowserMain"),
    COMPOSITOR: (2, "Compositor"),
    RENDERER_MAIN: (2, "CrRendererMain"),
    VIZ: (3, "VizCompositorThread"),
    GPU_MAIN: (3, "CrGpuMain"),
    READER: (4, "InputReader"),
    NAMELESS: (5, None),
}
PROCESSES = {1: "Browser", 2: "Renderer", 3: "Gpu", 4: "system_server", 5: None}
FIRST_UPDATE, UPDATE = 21, 10  # of EventLatency
SCROLL_INPUT, TOUCH_INPUT = 14, 33  # of LatencyInfo
REFRESH = 16


def ns(ms):
    return round(ms * 10**6)


class Chrome:
    def __init__(self):
        self.tracks = [te.process(pid, pid, name) for pid, name in PROCESSES.items()]
        self.tracks += [te.thread(tid, pid, tid, name) for tid, (pid, name) in OWNERS.items()]
        self.events, self.places = [], []

    def lane(self, pid):
        """A new track of a process."""
        uuid = 100 + len(self.tracks)
        self.tracks.append(te.track(uuid, f"lane {uuid}", pid))
        return uuid

    def slice(self, track, ts, dur, name, category="input", **fields):
        """Outer slices come first."""
        kind = te.BEGIN if dur else te.INSTANT
        begin = te.event(ns(ts), kind, track, name, categories_22=category.split(","), **fields)
        self.events.append((ns(ts), 1, begin))
        if dur:
            self.events.append((ns(ts + dur), 0, te.event(ns(ts + dur), te.END, track)))

    def task(self, thread, ts, dur, posted_from):
        file, function = posted_from.split(":")
        self.places.append(message(iid_1=len(self.places) + 1, file_2=file, function_3=function))
        posted = message(iid_1=len(self.places))
        self.slice(thread, ts, dur, "ThreadControllerImpl::RunTask", "toplevel", task_5=posted)

    def page_load(self, navigation, url, ts, **milestones):
        """Each milestone is a duration from `ts`, or a list of the time of a moment."""
        about = message(id_1=navigation, url_2=url)
        for name, when in milestones.items():
            start, dur = (when[0], 0) if isinstance(when, list) else (ts, when)
            self.slice(self.lane(1), start, dur, f"PageLoadMetrics.{name}", page_load_1056=about)

    def timing(self, ts, dur, name):
        self.slice(self.lane(2) if dur else RENDERER_MAIN, ts, dur, name, "blink.user_timing")

    def input_step(self, thread, ts, dur, latency, step, kind=None, merged=None):
        about = message(id_1=latency, step_2=step, type_8=kind, merged_10=merged)
        self.slice(thread, ts, dur, "LatencyInfo.Flow", latency_1068=about)

    def frame_step(self, thread, ts, dur, step, **ids):
        self.slice(thread, ts, dur, "Graphics.Pipeline", pipeline_1052=message(step_1=step, **ids))

    def deltas(self, thread, ts, name, **fields):
        self.slice(thread, ts, 0, name, deltas_1047=message(**fields))

    def touch(self, ts, update, pixels):
        """From the finger to the compositor's queue, in 3.5 ms."""
        touch, android = update + 1000, f"id=0x{update:x}"
        self.slice(READER, ts, 0.25, f"UnwantedInteractionBlocker::notifyMotion({android})")
        self.slice(READER, ts + 0.5, 0.25, f"prepareDispatchCycleLocked(chrome, {android})")
        self.slice(BROWSER, ts + 1, 1.5, f"deliverInputEvent src=0x1002 {android}")
        self.input_step(BROWSER, ts + 1, 1.25, touch, 3, TOUCH_INPUT)
        self.input_step(BROWSER, ts + 1.5, 0.5, update, 3, SCROLL_INPUT)
        moved = {"id_1": update, "y_3": Fixed("f", pixels)}
        self.deltas(BROWSER, ts + 1.75, "TranslateAndScaleWebInputEvent", **moved)
        self.input_step(COMPOSITOR, ts + 3, 0.5, update, 5)

    def frame(self, ts, update, pixels, delay, merged):
        """From the touch at `ts` to the screen, in 15 ms and the GPU thread's `delay`."""
        surface, display = {"surface_10": update + 2000}, {"display_3": update + 3000}
        self.input_step(COMPOSITOR, ts + 8, 0.25, update, 14, merged=[update, *merged])
        self.input_step(COMPOSITOR, ts + 8.25, 0.25, update, 8)
        moved = {"id_1": update, "y_6": Fixed("f", pixels), "offset_8": update}
        result = "InputHandlerProxy::HandleGestureScrollUpdate_Result"
        self.deltas(COMPOSITOR, ts + 8.3, result, **moved)
        self.frame_step(COMPOSITOR, ts + 7.5, 0.25, 6, **surface)
        self.frame_step(COMPOSITOR, ts + 9, 0.5, 2, **surface)
        self.frame_step(COMPOSITOR, ts + 9.5, 0.25, 9, inputs_9=[update], **surface)
        self.frame_step(VIZ, ts + 10, 0.25, 5, **surface)
        self.frame_step(VIZ, ts + 10.5, 1, 21, **display)
        self.frame_step(VIZ, ts + 10.5, 0.25, 10, surfaces_8=[update + 2000], **display)
        self.frame_step(VIZ, ts + 11, 0.25, 11, **display)
        self.frame_step(GPU_MAIN, ts + 12 + delay, 0.5, 12, **display)

    def latency(self, ts, update, kind, delay=None):
        """Without a `delay` it is never shown."""
        lane = self.lane(2)
        about = message(type_1=kind, id_4=update, janky_5=bool(delay), vsync_6=float(REFRESH))
        self.slice(lane, ts, 3 if delay is None else 15 + delay, "EventLatency", latency_1032=about)
        self.slice(lane, ts, 1, "GenerationToBrowserMain")
        if delay is None:
            return
        self.slice(lane, ts + 10, 5 + delay, "SubmitCompositorFrameToPresentationCompositorFrame")
        self.slice(lane, ts + 10, 2 + delay, "StartDrawToSwapStart")
        for at, dur, name in (
            (12, 0.5, "BufferAvailableToBufferReady"),
            (12.5, 0.5, "BufferReadyToLatch"),
            (13, 1, "LatchToSwapEnd"),
            (14, 1, "SwapEndToPresentationCompositorFrame"),
        ):
            self.slice(lane, ts + at + delay, dur, name)

    def verdict(self, ts, update, pixels, delay, result_id):
        real = message(first_1=update, total_4=Fixed("f", pixels))
        about = message(
            janky_1=bool(delay),
            reasons_2=[message(reason_1=n, missed_2=1) for n in (1, 2) if delay],
            updates_10=message(real_1=real, first_type_3=1),
            damage_11=1,
            vsync_12=ns(REFRESH),
            result_13=result_id,
        )
        lane = self.lane(2)
        self.slice(lane, ts, 15 + delay, "ScrollJankV4", v4_1078=about)
        link = result_id and message(result_13=result_id)
        lane = self.lane(2) if result_id else lane
        self.slice(lane, ts, 0, "Real scroll update input generation", v4_1078=link)
        self.slice(lane, ts + 7, 0, "Begin frame", v4_1078=link)
        self.slice(lane, ts + 14.5 + delay, 0, "Presentation", v4_1078=link)

    def scroll(self, ts, first_update, frames, has_result_ids=True):
        """A touch each refresh. `frames` has (pixels, the GPU thread's delay) for each. The second
        frame has another touch merged into it."""
        for i, (pixels, delay) in enumerate(frames):
            at, update = ts + i * REFRESH, first_update + i
            merged = [update + 500] * (i == 1)
            self.touch(at, update, pixels)
            self.frame(at, update, pixels, delay, merged)
            self.latency(at, update, UPDATE if i else FIRST_UPDATE, delay)
            self.verdict(at, update, pixels, delay, update if has_result_ids else None)
            for other in merged:
                self.touch(at + 3.75, other, 1)
                self.latency(at + 3.75, other, UPDATE)

    def write(self):
        interned = te.cleared(interned_data_12=message(locations_4=self.places))
        board = message(facts_2=message(name_1="hardware-class", text_2="Pixel 8"))
        events = [event for *_, event in sorted(self.events, key=lambda event: event[:2])]
        return trace(interned, packet(0, chrome_events_5=board), *self.tracks, *events)
