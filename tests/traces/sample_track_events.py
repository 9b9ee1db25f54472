"""The trace of docs/track-events.md: a server takes two requests and hands them to a worker."""

from traces.proto import Fixed, trace
from traces import track_events as te

SERVER, LISTENER, WORKER, QUEUE = 1, 2, 3, 4
MS = 1_000_000


def request(number, url, arrival, wait, work):
    flow = Fixed("Q", number)
    details = te.annotations(url=url, headers={"accept": ["text/html", "*/*"]})
    return [
        te.event(arrival, te.BEGIN, LISTENER, "accept", annotations_4=details, flow_ids_47=flow),
        te.event(arrival + MS, te.END, LISTENER),
        te.event(arrival + MS, te.COUNTER, QUEUE, counter_value_30=1),
        te.event(arrival + wait, te.COUNTER, QUEUE, counter_value_30=0),
        te.event(arrival + wait, te.BEGIN, WORKER, "respond", terminating_flow_ids_48=flow),
        te.event(arrival + wait + work, te.END, WORKER),
    ]


def server():
    return trace(
        te.snapshot(te.clock(te.BOOTTIME, 0), te.clock(te.REALTIME, 1_700_000_000_000 * MS)),
        te.process(SERVER, 100, "server"),
        te.thread(LISTENER, 100, 100, "listener"),
        te.thread(WORKER, 100, 101, "worker"),
        te.counter_track(QUEUE, "queue", SERVER),
        *request(1, "/", 10 * MS, 2 * MS, 5 * MS),
        *request(2, "/search", 20 * MS, 9 * MS, 30 * MS),
    )


FILES = {"server.pftrace": server}
