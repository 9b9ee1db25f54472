"""Java heaps, written as HeapGraph packets or as an .hprof file; and heapprofd's profiles.

    heap = Heap()
    heap.define("app.Cache", entry="L", hits="I")
    heap.root(heap.new("app.Cache", 24, entry=heap.string("key"), hits=3))
    trace(*heap.packets()), heap.hprof()

A field's type is the JVM's letter for it. An object is known by the id that made it.
"""

import struct
from dataclasses import dataclass, field

from traces.proto import message, packed, packet

OBJECT = "java.lang.Object"
# By letter: the .hprof type, the struct format and the name in Java.
TYPES = {
    "Z": (4, "?", "boolean"),
    "C": (5, "H", "char"),
    "F": (6, "f", "float"),
    "D": (7, "d", "double"),
    "B": (8, "B", "byte"),
    "S": (9, "h", "short"),
    "I": (10, "i", "int"),
    "J": (11, "q", "long"),
}
# The HeapGraph enum, the .hprof tag, and the ids and 4-byte numbers after the object's id.
ROOTS = {"JNI_GLOBAL": (1, 1, 1, 0), "JAVA_FRAME": (3, 3, 0, 2), "STICKY_CLASS": (5, 5, 0, 0)}
REFERENCE_KINDS = {"Soft": 8, "Weak": 9, "Finalizer": 10, "Phantom": 11}
KIND_NORMAL, KIND_ARRAY = 1, 4
FIRST_CLASS_ID = 0x7000_0000


@dataclass
class Class:
    id: int
    extends: str
    fields: dict
    kind: int = KIND_NORMAL
    size: int = 0


@dataclass
class Object:
    type: str
    size: int
    values: dict = field(default_factory=dict)
    elements: list = field(default_factory=list)
    letter: str = ""  # of an array's elements


class Heap:
    def __init__(self):
        self.classes, self.objects, self.roots = {}, {}, []
        self.define(OBJECT, None)
        self.define("java.lang.String", value="L")
        self.define("java.lang.ref.Reference", referent="L")
        for name, kind in REFERENCE_KINDS.items():
            self.define(f"java.lang.ref.{name}Reference", "java.lang.ref.Reference").kind = kind

    def define(self, name, extends=OBJECT, /, **fields):
        self.classes[name] = Class(FIRST_CLASS_ID + 8 * len(self.classes), extends, fields)
        return self.classes[name]

    def add(self, value):
        self.objects[8 * len(self.objects) + 8] = value
        return 8 * len(self.objects)

    def new(self, name, size=16, /, **values):
        """A class that was not defined gets these fields, as references. An .hprof has one size
        for each class: the last."""
        if name not in self.classes:
            self.define(name, **dict.fromkeys(values, "L"))
        self.classes[name].size = size
        return self.add(Object(name, size, values))

    def set(self, target, **values):
        self.objects[target].values.update(values)

    def array(self, elements, letter="L"):
        name, width = OBJECT, 4
        if letter != "L":
            name, width = TYPES[letter][2], struct.calcsize(TYPES[letter][1])
        if name + "[]" not in self.classes:
            self.define(name + "[]").kind = KIND_ARRAY
        return self.add(Object(name + "[]", width * len(elements), {}, list(elements), letter))

    def bytes(self, count):
        return self.array(bytes(count), "B")

    def string(self, text):
        units = text.encode("utf-16-be")
        value = self.array(struct.unpack(f">{len(units) // 2}H", units), "C")
        return self.new("java.lang.String", value=value)

    def root(self, target, kind="JNI_GLOBAL"):
        self.roots.append((target, kind))
        return target

    def layout(self, name):
        """The (declaring class, field, type) of an instance, its own class first."""
        while name:
            yield from ((name, *item) for item in self.classes[name].fields.items())
            name = self.classes[name].extends

    def packets(self, ts=100, pid=7, sequence=1, per_packet=1000, extras=None):
        """As ART writes it: ids as differences, and fields named only by the classes, which come
        last. `extras` has more bytes for some objects' messages."""
        objects = []
        for key, value in self.objects.items():
            names = [name for _, name, letter in self.layout(value.type) if letter == "L"]
            targets = [value.values.get(name) or 0 for name in names]
            if value.letter == "L":
                targets = [target or 0 for target in value.elements]
            objects.append(
                message(id_delta_7=8, type_2=self.classes[value.type].id, size_3=value.size)
                + message(targets_5=packed(targets) or None)
                + (extras or {}).get(key, b"")
            )
        graphs = [
            message(objects_2=objects[start : start + per_packet], continued_5=1)
            for start in range(0, len(objects), per_packet)
        ]
        return [
            packet(ts, sequence, heap_graph_56=message(pid_1=pid, index_6=index) + graph)
            for index, graph in enumerate([*graphs, self.last_graph()])
        ]

    def last_graph(self):
        names, types = [], []
        for name, known in self.classes.items():
            first = len(names) + 1
            names += [f"{name}.{key}" for key, letter in known.fields.items() if letter == "L"]
            types.append(
                message(id_1=known.id, name_3=name, kind_7=known.kind)
                + message(superclass_5=known.extends and self.classes[known.extends].id)
                + message(fields_6=packed(range(first, len(names) + 1)))
            )
        return message(
            types_9=types,
            field_names_4=[message(iid_1=i + 1, text_2=name) for i, name in enumerate(names)],
            roots_7=[
                message(ids_1=packed([key]), kind_2=ROOTS[kind][0]) for key, kind in self.roots
            ],
        )

    def hprof(self, id_size=4, jvm_names=False):
        return HprofWriter(self, id_size, jvm_names).write()


class HprofWriter:
    def __init__(self, heap, id_size, jvm_names):
        self.heap, self.id_size, self.jvm_names = heap, id_size, jvm_names
        self.strings = {}

    def id(self, number):
        return (number or 0).to_bytes(self.id_size, "big")

    def name(self, text):
        return self.id(self.strings.setdefault(text, len(self.strings) + 1))

    def value(self, letter, value):
        return self.id(value) if letter == "L" else struct.pack(">" + TYPES[letter][1], value or 0)

    def class_name(self, name):
        if not self.jvm_names:
            return name
        if name.endswith("[]"):
            letters = [key for key, facts in TYPES.items() if facts[2] == name[:-2]]
            name = "[" + (letters[0] if letters else f"L{name[:-2]};")
        return name.replace(".", "/")

    def class_dump(self, known):
        extends = known.extends and self.heap.classes[known.extends].id
        head = b"\x20" + self.id(known.id) + bytes(4) + self.id(extends) + bytes(5 * self.id_size)
        return (
            head
            + struct.pack(">IHHH", known.size, 0, 0, len(known.fields))
            + b"".join(
                self.name(name) + bytes([2 if letter == "L" else TYPES[letter][0]])
                for name, letter in known.fields.items()
            )
        )

    def object_dump(self, key, value):
        head, class_id = self.id(key) + bytes(4), self.id(self.heap.classes[value.type].id)
        if not value.letter:
            layout = self.heap.layout(value.type)
            body = b"".join(
                self.value(letter, value.values.get(name)) for _, name, letter in layout
            )
            return b"\x21" + head + class_id + struct.pack(">I", len(body)) + body
        head += struct.pack(">I", len(value.elements))
        body = b"".join(self.value(value.letter, element) for element in value.elements)
        if value.letter == "L":
            return b"\x22" + head + class_id + body
        return b"\x23" + head + bytes([TYPES[value.letter][0]]) + body

    def root_dump(self, key, kind):
        _, tag, ids, numbers = ROOTS[kind]
        return bytes([tag]) + self.id(key) + bytes(ids * self.id_size + numbers * 4)

    def write(self):
        """Objects come before their classes, which the format allows."""
        heap = self.heap
        items = [self.root_dump(*root) for root in heap.roots]
        items += [self.object_dump(*item) for item in heap.objects.items()]
        items += map(self.class_dump, heap.classes.values())
        loads = [
            (2, bytes(4) + self.id(known.id) + bytes(4) + self.name(self.class_name(name)))
            for name, known in heap.classes.items()
        ]
        strings = [(1, self.id(key) + text.encode()) for text, key in self.strings.items()]
        records = [*strings, *loads, (0x1C, b"".join(items)), (0x2C, b"")]
        return (
            b"JAVA PROFILE 1.0.2\0"
            + struct.pack(">IQ", self.id_size, 1234)
            + b"".join(struct.pack(">BII", tag, 0, len(body)) + body for tag, body in records)
        )


def process(pid, name, uid=None):
    entry = message(pid_1=pid, cmdline_3=name, uid_5=uid)
    return packet(1, process_tree_2=message(processes_1=entry))


def coarse_clock():
    """heapprofd's times are of CLOCK_MONOTONIC_COARSE. This makes that the same as the trace's."""
    clocks = [message(id_1=clock, timestamp_2=0) for clock in (4, 6)]
    return packet(clock_snapshot_6=message(clocks_1=clocks))


def allocation_profile(ts, samples, index=0, pid=7, heap="libc.malloc", **dump_fields):
    """One dump. `samples` maps stacks like "main;run;malloc" to running totals: the count and bytes
    allocated, then those freed. Bytes in their place are the sample's own fields."""
    functions = sorted({name for stack in samples for name in stack.split(";")})
    ids = {name: i + 2 for i, name in enumerate(functions)}
    callstacks, entries = [], []
    for stack, totals in samples.items():
        key = int.from_bytes(stack.encode(), "big") % 1_000_003
        callstacks.append(message(iid_1=key, frames_2=[ids[name] for name in stack.split(";")]))
        if not isinstance(totals, bytes):
            count, size, frees, freed = (*totals, 0, 0)[:4]
            totals = message(allocated_2=size, freed_3=freed, allocations_5=count, frees_6=frees)
        entries.append(message(callstack_1=key) + totals)
    dump = message(pid_1=pid, samples_2=entries, timestamp_9=ts, heap_name_11=heap, **dump_fields)
    profile = message(
        strings_1=[message(iid_1=i, text_2=name) for name, i in {"libapp.so": 1, **ids}.items()],
        frames_2=[message(iid_1=i, name_2=i, mapping_3=1, rel_pc_4=0) for i in ids.values()],
        callstacks_3=callstacks,
        mappings_4=message(iid_1=1, path_7=1),
        dumps_5=dump,
        index_7=index,
    )
    return packet(ts, 2, profile_packet_37=profile)
