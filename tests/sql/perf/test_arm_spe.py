"""The records of Arm's Statistical Profiling Extension, in perf.data."""

from shell import query
from traces import arm_spe as spe
from traces.arm_spe import END, LOAD, SPE, address, at, buffer, context, latency, pc, recording
from traces.perf_data import padded, sized, words

WARNINGS = "SELECT name, amount FROM trace_warnings ORDER BY 1"


def select(data, columns, joins=""):
    return query(data, f"SELECT {columns} FROM linux_perf_spe_record {joins} ORDER BY ts")


def test_each_packet_has_its_column():
    load = pc(0x1010), context(11), LOAD, latency(0, 90), latency(1, 7), latency(2, 3)
    places = address(2, 0x0B00_7000_0000_0040), address(3, 0x8300_0000_8000_0040), spe.source(14)
    store = pc(spe.KERNEL_START + 8, 2), spe.STORE, address(2, 0xFF_8000_0000_0000)
    data = recording(buffer(*load, bytes(5), *places, at(100), *store, at(102)))
    columns = """ts, exception_level, operation, data_virtual_address, data_physical_address,
                 total_latency, issue_latency, translation_latency, data_source"""
    assert select(data, columns) == [
        (1250, "EL0", "LOAD", 0x7000_0000_0040, 0x8000_0040, 90, 7, 3, "DRAM"),
        (1255, "EL2", "STORE", -(2**47), 0, 0, 0, 0, None),
    ]
    assert query(data, WARNINGS) == []


def test_operations_and_packets_of_later_versions():
    later = b"\x21" + latency(0, 77) + address(4, 5) + b"\x20" + latency(0, 9)
    kinds = spe.BRANCH, spe.OTHER, spe.VECTOR, b"\x4b\0", later
    data = recording(buffer(*(kind + at(i) for i, kind in enumerate(kinds, 1))))
    assert select(data, "operation, total_latency") == [
        *((name, 0) for name in ("BRANCH", "OTHER", "SVE_VEC_OP", "UNKNOWN")),
        (None, 9),
    ]


def test_events_are_flags():
    names = """exception_gen retired l1d_access l1d_refill tlb_access tlb_refill not_taken mispred
               llc_access llc_refill remote_access alignment tme_transaction sve_partial_pred
               sve_empty_pred l2d_access cache_data_modified recenty_fetched data_snooped""".split()
    bits = [*range(12), 16, 17, 18, 19, 21, 22, 23]
    data = recording(buffer(*(spe.events(1 << bit) + at(bit + 1) for bit in bits)))
    assert select(data, ", ".join(names)) == [tuple(int(a == b) for a in bits) for b in bits]
    data = recording(buffer(*(spe.events(n << 19) + at(n + 1) for n in (0, 1, 3))))
    assert select(data, "l2d_hit") == [(0,), (1,), (0,)]


def test_an_instruction_is_in_the_mapping_of_its_time():
    user = pc(0x1010) + context(11)
    data = recording(
        SPE.mmap(1100, 10, 0x1000, 0x1000, "/lib/plugin.so"),
        buffer(user, at(2), user, at(50), pc(spe.KERNEL_START + 8, 2), at(52), pc(0x1010), at(54)),
    )
    joins = """JOIN stack_profile_frame f ON f.id = instruction_frame_id
               JOIN stack_profile_mapping m ON m.id = f.mapping"""
    assert select(data, "nullif(m.name, ''), rel_pc", joins) == [
        ("/bin/server", 0x110),
        ("/lib/plugin.so", 0x10),
        ("[kernel.kallsyms]_text", 8),
        (None, 0x1010),
    ]


def test_the_thread_is_that_of_the_record_or_its_cpu_or_its_buffer():
    data = recording(
        SPE.stamped(12, words(10 << 32 | 10), 1001),
        spe.switch_to(1010, 0, 10, 11),
        buffer(LOAD, at(2), LOAD, at(6), context(12), at(8)),
        buffer(LOAD, at(10), cpu=1),
        buffer(LOAD, at(12), cpu=-1, tid=10, offset=64),
    )
    tids = select(data, "tid", "LEFT JOIN thread USING (utid)")
    assert tids == [(10,), (11,), (12,), (None,), (10,)]


def test_a_counter_that_wraps():
    data = recording(buffer(LOAD, at(4)), clock=(0, 1, 0, 0x1F0, 0xFF, 0x101))
    assert select(data, "ts") == [(0x204,)]


def test_snapshots_that_overlap_give_a_record_once():
    first, second, third = (LOAD + at(ticks) for ticks in (2, 4, 6))
    data = recording(
        buffer(first, second), buffer(second, third, offset=11), buffer(third, offset=33)
    )
    assert select(data, "ts") == [(1005,), (1010,), (1015,), (1015,)]


def test_sources_have_names_only_on_the_cores_of_arm():
    loads = buffer(spe.source(8), at(2), spe.source(3), at(4))
    for cpu_id, name in [("0x00000000410fd0c0", "L2"), ("0x00000000c00fac30", "UNKNOWN")]:
        data = recording(loads, features={9: sized(padded(cpu_id))})
        assert select(data, "data_source") == [(name,), ("UNKNOWN",)]


def test_what_is_lost_or_has_no_time_is_a_warning():
    data = recording(SPE.stamped(11, words(0, 8, 9), 5000), buffer(LOAD, END, LOAD, b"\xb0"))
    assert select(data, "ts, operation") == [(5000, "LOAD")]
    assert query(data, WARNINGS) == [
        ("perf_aux_collision", 1),
        ("perf_aux_truncated", 1),
        ("spe_no_timestamp", 1),
        ("spe_record_cut_short", 1),
    ]
    assert select(recording(buffer(LOAD, at(2), LOAD, at(4)))[:-8], "ts") == [(1005,)]
