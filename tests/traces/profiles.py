"""Writers of CPU profiles: traced_perf's packets, and pprof.

A stack is text like "main;read@/libc.so;vfs_read@/kernel", with its outermost frame first.
"""

from traces.proto import message, packed, packet

CPU_CLOCK, PAGE_FAULTS, CYCLES, INSTRUCTIONS = 1, 2, 10, 11
KERNEL_MODE, USER_MODE = 1, 2
BUILD_ID = b"\xab\xcd"


class Profiler:
    """One packet sequence, which interns the stacks as it meets them."""

    def __init__(self, sequence=2, binary="/app"):
        self.sequence, self.binary = sequence, binary
        self.mappings, self.frames, self.stacks = {}, {}, {}
        self.fresh = b""

    def start(self, **defaults):
        return packet(
            0, self.sequence, sequence_flags_13=1, trace_packet_defaults_59=message(**defaults)
        )

    def start_perf(self, followers=(), **timebase):
        followers = [message(counter_1=counter) for counter in followers]
        return self.start(perf_12=message(timebase_1=message(**timebase), followers_4=followers))

    def _mapping(self, path):
        if path not in self.mappings:
            iid = self.mappings[path] = len(self.mappings) + 1
            self.fresh += message(
                build_ids_16=message(iid_1=iid, str_2=BUILD_ID),
                mapping_paths_17=message(iid_1=iid, str_2=path.lstrip("/")),
                mappings_19=message(iid_1=iid, build_id_2=iid, path_7=iid),
            )
        return self.mappings[path]

    def frame(self, text, **fields):
        """The frame's iid, which is also its address."""
        if text not in self.frames:
            iid = self.frames[text] = len(self.frames) + 1
            name, _, path = text.partition("@")
            mapping = self._mapping(path or self.binary)
            self.fresh += message(
                function_names_5=message(iid_1=iid, str_2=name),
                frames_6=message(iid_1=iid, name_2=iid, mapping_3=mapping, rel_pc_4=iid, **fields),
            )
        return self.frames[text]

    def stack(self, text):
        if text not in self.stacks:
            frames = [self.frame(frame) for frame in text.split(";")]
            iid = self.stacks[text] = len(self.stacks) + 1
            self.fresh += message(callstacks_7=message(iid_1=iid, frames_2=frames))
        return self.stacks[text]

    def packet(self, ts, **fields):
        interned, self.fresh = self.fresh, b""
        return packet(ts, self.sequence, interned_data_12=interned or None, **fields)

    def sample(self, ts, stack, pid=10, tid=10, cpu=0, **fields):
        mode = KERNEL_MODE if stack and stack.endswith("@/kernel") else USER_MODE
        iid = stack and self.stack(stack)
        body = message(cpu_1=cpu, pid_2=pid, tid_3=tid, stack_4=iid, mode_5=mode, **fields)
        return self.packet(ts, perf_sample_66=body)


def perf_samples(*stacks):
    """The packets of a sample of each stack, a millisecond apart."""
    profiler = Profiler()
    start = profiler.start_perf(counter_4=CPU_CLOCK, frequency_2=1000)
    return [start, *(profiler.sample(10**6 * i, stack) for i, stack in enumerate(stacks, 1))]


def pprof(measures, stacks):
    """From (type, unit) pairs, and a dict from stacks to their values. A frame "a+b" is the
    function a with b inlined into it."""
    strings = ["", "/bin/app", "app.go"]

    def position(text):
        if text not in strings:
            strings.append(text)
        return strings.index(text)

    frames = list(dict.fromkeys(frame for stack in stacks for frame in stack.split(";")))
    names = list(dict.fromkeys(name for frame in frames for name in frame.split("+")))
    return message(
        sample_type_1=[message(type_1=position(t), unit_2=position(u)) for t, u in measures],
        sample_2=[
            message(
                location_1=packed(frames.index(frame) + 1 for frame in stack.split(";")[::-1]),
                value_2=list(values),
            )
            for stack, values in stacks.items()
        ],
        mapping_3=message(id_1=1, start_2=0x1000, end_3=0x9000, filename_5=1),
        location_4=[
            message(
                id_1=i,
                mapping_2=1,
                address_3=0x1000 + i,
                line_4=[
                    message(function_1=names.index(name) + 1, line_2=10 * i)
                    for name in frame.split("+")[::-1]
                ],
            )
            for i, frame in enumerate(frames, 1)
        ],
        function_5=[
            message(id_1=i, name_2=position(name), file_4=2) for i, name in enumerate(names, 1)
        ],
        string_table_6=strings,
    )
