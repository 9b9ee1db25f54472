"""Writers of V8 heap snapshots, Flight Recorder chunks, speedscope files and pstats."""

import json
import marshal
import struct

NODE_TYPES = ["hidden", "array", "string", "object", "code", "closure", "native", "synthetic"]
EDGE_TYPES = ["context", "element", "property", "internal", "hidden", "shortcut", "weak"]
NODE_FIELDS = ["type", "name", "id", "self_size", "edge_count", "detachedness"]


def node(kind, name, size, *edges, detachedness=0):
    """An edge is (type, name or index, the position of its target). A node's id is 2n + 1."""
    return {
        "type": NODE_TYPES.index(kind),
        "name": name,
        "self_size": size,
        "edge_count": len(edges),
        "detachedness": detachedness,
        "edges": edges,
    }


def heap_snapshot(nodes, fields=NODE_FIELDS, indent=None, **members):
    strings = {}

    def number(value):
        return strings.setdefault(value, len(strings)) if isinstance(value, str) else value

    meta = {
        "node_fields": fields,
        "node_types": [NODE_TYPES if field == "type" else "number" for field in fields],
        "edge_fields": ["type", "name_or_index", "to_node"],
        "edge_types": [EDGE_TYPES, "string_or_number", "node"],
    }
    file = {
        "snapshot": {"meta": meta, "node_count": len(nodes)},
        "nodes": [
            number({**each, "id": 2 * i + 1}.get(field, 0))
            for i, each in enumerate(nodes)
            for field in fields
        ],
        "edges": [
            value
            for each in nodes
            for kind, name, target in each["edges"]
            for value in (EDGE_TYPES.index(kind), number(name), target * len(fields))
        ],
        **members,
        "strings": list(strings),
    }
    return json.dumps(file, indent=indent)


def varint(*numbers):
    data = b""
    for number in numbers:
        number &= 2**64 - 1
        for _ in range(8):
            if number < 0x80:
                break
            data += bytes([number & 0x7F | 0x80])
            number >>= 7
        data += bytes([number])
    return data


def utf8(text):
    return b"\3" + varint(len(text.encode())) + text.encode()


def utf16(text):
    units = memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H")
    return b"\4" + varint(len(units), *units)


# A field is "type name"; * marks a constant, [] an array, and @ the unit of a timespan.
EVENT = "long startTime, long duration, *java.lang.Thread eventThread"
STACK = "*jdk.types.StackTrace stackTrace"
JFR_TYPES = {
    **dict.fromkeys("long int boolean float double java.lang.String jdk.jfr.Timespan".split(), ""),
    "jdk.types.Symbol": "java.lang.String string",
    "java.lang.Class": "*jdk.types.Symbol name",
    "java.lang.Thread": "long osThreadId, java.lang.String javaName, long javaThreadId",
    "jdk.types.Method": "*java.lang.Class type, *jdk.types.Symbol name, "
    "*jdk.types.Symbol descriptor",
    "jdk.types.StackFrame": "*jdk.types.Method method, int lineNumber",
    "jdk.types.StackTrace": "boolean truncated, []jdk.types.StackFrame frames",
    "jdk.ExecutionSample": f"long startTime, *java.lang.Thread sampledThread, {STACK}",
    "jdk.ObjectAllocationSample": f"{EVENT}, {STACK}, *java.lang.Class objectClass, long weight",
    "jdk.JVMInformation": "long startTime, java.lang.String javaArguments, long pid",
    "jdk.JavaMonitorEnter": f"{EVENT}, {STACK}, *java.lang.Class monitorClass",
}
JFR_START_NS = 1_700_000_000 * 10**9


class Chunk:
    """A tick is a microsecond. The metadata comes first, so that a cut chunk can be read."""

    def __init__(self, start_ns=JFR_START_NS, **more_types):
        self.types = {**JFR_TYPES, **more_types}
        self.ids = {name: 20 + i for i, name in enumerate(self.types)}
        self.start_ns, self.keys, self.body = start_ns, 0, b""
        self.add(0, varint(0, 0, 1) + self.metadata())

    def metadata(self):
        strings = {}

        def element(tag, attributes, children=()):
            words = [tag, *(str(word) for pair in attributes.items() for word in pair)]
            tag, *rest = (strings.setdefault(word, len(strings)) for word in words)
            return varint(tag, len(attributes), *rest, len(children)) + b"".join(children)

        def field(text):
            kind, name, *units = text.replace("@", " ").split()
            attributes = {"name": name, "class": self.ids[kind.lstrip("*[]")]}
            marks = {"*": {"constantPool": "true"}, "[": {"dimension": 1}}
            attributes.update(marks.get(kind[0], {}))
            span = self.ids["jdk.jfr.Timespan"]
            notes = [element("annotation", {"class": span, "value": unit}) for unit in units]
            return element("field", attributes, notes)

        classes = [
            element("class", {"name": name, "id": self.ids[name]},
                    [field(text) for text in fields.split(", ") if text])
            for name, fields in self.types.items()
        ]
        root = element("root", {}, [element("metadata", {}, classes)])
        return varint(len(strings)) + b"".join(map(utf8, strings)) + root

    def add(self, type_id, data):
        size = 4 + len(varint(type_id)) + len(data)
        padded = bytes([size & 0x7F | 0x80, size >> 7 & 0x7F | 0x80, size >> 14 | 0x80, 0])
        self.body += padded + varint(type_id) + data

    def event(self, kind, *values):
        self.add(self.ids[kind], b"".join(v if isinstance(v, bytes) else varint(v) for v in values))

    def constant(self, kind, data):
        self.keys += 1
        self.add(1, varint(0, 0, 0, 0, 1, self.ids[kind], 1, self.keys) + data)
        return self.keys

    def symbol(self, text):
        return self.constant("jdk.types.Symbol", utf8(text))

    def java_class(self, name):
        return self.constant("java.lang.Class", varint(self.symbol(name)))

    def thread(self, tid, name, java_id=1):
        return self.constant("java.lang.Thread", varint(tid) + utf16(name) + varint(java_id))

    def stack(self, *frames, truncated=False):
        """Each frame is "class method descriptor line", innermost first."""
        data = varint(truncated, len(frames))
        for owner, name, descriptor, line in map(str.split, frames):
            method = varint(self.java_class(owner), self.symbol(name), self.symbol(descriptor))
            data += varint(self.constant("jdk.types.Method", method), int(line))
        return self.constant("jdk.types.StackTrace", data)

    def __bytes__(self):
        fields = (2, 1, 68 + len(self.body), 0, 68, self.start_ns, 0, 1000, 10**6, 1)
        return b"FLR\0" + struct.pack(">HH7qI", *fields) + self.body


def speedscope(frames, *profiles):
    frames = [frame if isinstance(frame, dict) else {"name": frame} for frame in frames]
    return json.dumps({"shared": {"frames": frames}, "profiles": profiles})


def sampled(name, unit, *samples):
    """Each sample is (stack, weight)."""
    stacks, weights = zip(*samples)
    return {"type": "sampled", "name": name, "unit": unit, "samples": stacks, "weights": weights}


def evented(name, unit, *events):
    """Each event is (type, frame, at)."""
    events = [dict(zip(("type", "frame", "at"), event)) for event in events]
    return {"type": "evented", "name": name, "unit": unit, "events": events}


def pstats_file(version=4):
    main, walk, size = ("app.py", 1, "main"), ("app.py", 9, "wälk"), ("~", 0, "<len>")
    stats = {
        size: (2**33, 2**33, 0.25, 0.25, {walk: (2**33, 2**33, 0.25, 0.25)}),
        main: (1, 1, 0.5, 2.0, {}),
        walk: (1, 5, 1.25, 1.5, {main: (1, 1, 0.25, 1.5), walk: (4, 2, 1.0, 1.125)}),
    }
    return marshal.dumps(stats, version)
