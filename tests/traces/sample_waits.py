"""Threads that wait for each other, and frames that miss for one reason each."""

from traces.android import APP_LATE, DISPLAY_LATE, MS, Device

APP, RENDER, WORKER = 200, 201, 202
SERVER, DISK = 400, 500


def wake(phone, ts, waker, tid):
    phone.event(ts, waker, "sched_waking", pid=tid, comm=phone.names[tid])


def chain(unit=1):
    """The main thread waits for a worker, which waits for a server, which reads from disk."""
    phone = Device(unit=unit)
    phone.process(APP, "com.example.app", threads={WORKER: "worker"})
    phone.process(SERVER, "server")
    phone.process(DISK, "kworker")
    phone.states(APP, {0: "Running", 10: "S", 85: "Running", 120: "S"})
    phone.slice(APP, 5, 90, "Future.get")
    phone.states(WORKER, {2: "R", 3: "Running", 20: "S", 70: "Running", 82: "S"})
    phone.slice(WORKER, 4, 81, "load")
    phone.states(SERVER, {15: "R", 16: "Running", 30: "IO", 52: "Running", 62: "S"})
    phone.slice(SERVER, 17, 61, "query")
    phone.states(DISK, {25: "R", 26: "Running", 55: "S"})
    wake(phone, 50, DISK, SERVER)
    wake(phone, 60, SERVER, WORKER)
    wake(phone, 80, WORKER, APP)
    return phone.trace()


def scroll():
    """Frame n is due from 100n to 100n + 16 ms. The first eight take 40."""
    phone = Device(unit=MS)
    phone.process(APP, "com.example.app", threads={RENDER: "RenderThread"})
    holdups = {
        1: ("Running", "inflate"),
        2: ("R", None),
        3: ("S", "binder transaction"),
        4: ("S", "Lock contention on a monitor lock"),
        5: ("S", "GC: Wait For Completion Alloc"),
        6: ("IO", "decodeBitmap"),
    }
    ui, render = {90: "Running"}, {90: "Running"}
    for n in range(1, 9):
        start = 100 * n
        state, name = holdups.get(n, ("Running", None))
        handed = start + (36 if n in holdups else 6)
        phone.slice(APP, start, handed, f"Choreographer#doFrame {n}")
        if state != "Running":
            ui |= {start + 2: state, start + 32: "Running"}
        if name:
            phone.slice(APP, start + 2, start + 32, name)
        phone.slice(RENDER, handed, start + (10 if n == 7 else 40), f"DrawFrames {n}")
        phone.app_frame(APP, n, (start, start + 16), (start, start + 40), APP_LATE)
    phone.slice(RENDER, 808, 838, "dequeueBuffer")
    phone.states(RENDER, render | {808: "S", 838: "Running", 1000: "S"})
    phone.states(APP, ui | {1000: "S"})
    phone.app_frame(APP, 9, (900, 916), (900, 910), DISPLAY_LATE)
    return phone.trace()


FILES = {"waits.pftrace": lambda: chain(MS), "scroll.pftrace": scroll}
