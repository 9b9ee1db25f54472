"""The inputs of docs/memory.md: an app that leaks, and profiles of what it allocates."""

from traces.heap import Heap, allocation_profile, coarse_clock, process
from traces.proto import trace

ACTIVITY, VIEW = "android.app.Activity", "android.view.View"
THREAD = "android.app.ActivityThread"


def android_heap():
    heap = Heap()
    heap.define("android.content.ContextWrapper", mBase="L")
    heap.define(ACTIVITY, "android.content.ContextWrapper", mDestroyed="Z")
    heap.define("android.app.Service", "android.content.ContextWrapper")
    heap.define(VIEW, mParent="L", mContext="L", mAttachInfo="L", mWindowAttachCount="I")
    heap.define(
        "androidx.fragment.app.Fragment", mFragmentManager="L", mCalled="Z", mPreviousWho="L"
    )
    heap.define("com.example.MainActivity", ACTIVITY, pixels="L")
    return heap


def array_map(heap, values):
    return heap.new("android.util.ArrayMap", mArray=heap.array(values))


def add_activity_thread(heap, activities=(), services=()):
    records = [heap.new(THREAD + "$ActivityClientRecord", activity=one) for one in activities]
    maps = {"mActivities": array_map(heap, records), "mServices": array_map(heap, services)}
    heap.root(heap.new(THREAD, **maps), "JAVA_FRAME")


def leaky_app(leaked):
    """A registry keeps a listener of each of `leaked` destroyed activities."""
    heap = android_heap()
    add_activity_thread(heap, [heap.new("com.example.MainActivity", 64, pixels=heap.bytes(4000))])
    listeners = []
    for _ in range(leaked):
        gone = heap.new("com.example.MainActivity", 64, mDestroyed=True, pixels=heap.bytes(4000))
        listeners.append(heap.new("com.example.Listener", owner=gone, topic=heap.string("news")))
    held = heap.new("java.util.ArrayList", elementData=heap.array(listeners))
    heap.root(heap.new("com.example.Registry", listeners=held), "STICKY_CLASS")
    return heap


def allocations():
    native = {"main;decode;operator new(unsigned long);malloc": (8, 8000, 1, 1000)}
    native["main;log;malloc"] = (90, 9000, 90, 9000)
    java = {"Main.run;Parser.parse": (500, 12000)}
    return trace(
        coarse_clock(),
        process(7, "com.example"),
        allocation_profile(100, native),
        allocation_profile(100, java, 1, heap="com.android.art"),
    )


def dumps(*leaked):
    packets = [leaky_app(count).packets(ts=100 * (i + 1)) for i, count in enumerate(leaked)]
    return trace(process(7, "com.example"), *sum(packets, []))


FILES = {
    "app.hprof": lambda: leaky_app(3).hprof(),
    "later.hprof": lambda: leaky_app(5).hprof(),
    "allocations.pftrace": allocations,
    "dump-1.pftrace": lambda: dumps(3),
    "dump-2.pftrace": lambda: dumps(6),
}
