"""Reads a snapshot as docs/snapshots.md states it, with none of the product's code."""

import ctypes
import ctypes.util
import struct
from itertools import repeat
from typing import NamedTuple

MAGIC = b"\x89perfetto_ext snapshot\r\n"
ARG_TYPES = ["int", "uint", "string", "real", "pointer", "bool", "json", "null"]
GAP = object()

zstd = ctypes.CDLL(ctypes.util.find_library("zstd"))
zstd.ZSTD_getFrameContentSize.restype = ctypes.c_uint64


def signed(number):
    return (number + 2**63) % 2**64 - 2**63


def unzigzag(number):
    return number >> 1 ^ -(number & 1)


def real(bits):
    return struct.unpack("<d", struct.pack("<q", bits))[0]


class Block(NamedTuple):
    offset: int
    size: int
    items: int = 0


class Reader:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def varint(self):
        byte = self.take(1)[0]
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def name(self):
        return self.take(self.varint()).decode()

    def reference(self):
        block = Block(self.varint(), self.varint())
        self.take(8)
        return block

    def numbers(self, count):
        if not count:
            return []
        width, are_differences = divmod(self.varint(), 2)
        base = unzigzag(self.varint())
        step = self.varint() if width else 0
        planes = self.take(width * count)
        numbers = []
        for i in range(count):
            stored = int.from_bytes(planes[i::count], "little")
            if are_differences:
                base += step * unzigzag(stored)
            numbers.append(signed(base if are_differences else base + step * stored))
        return numbers

    def strings(self, count):
        return [self.take(head // 2) for head in self.numbers(count)]


class Snapshot:
    def __init__(self, data):
        assert data[:32] == MAGIC + struct.pack("<Q", 1)
        self.data = data
        directory = self.open(Block(*struct.unpack("<QQ", data[-24:-8])))
        self.bounds = unzigzag(directory.varint()), unzigzag(directory.varint())
        self.row_counts, self.columns, self.gap_lists = {}, {}, {}
        while table := directory.name():
            self.row_counts[table] = directory.varint()
            while column := directory.name():
                directory.name()
                self.columns[table, column] = self.blocks(directory.reference())
                if directory.varint():
                    self.gap_lists[table, column] = [
                        self.blocks(directory.reference()) for _ in ["start", "key"]
                    ]
        directory.varint()
        self.string_blocks = self.blocks(directory.reference())
        directory.varint()
        self.arg_blocks = self.blocks(directory.reference())
        self.strings = [None]
        for block in self.string_blocks:
            self.strings += self.open(block).strings(block.items)

    def open(self, block):
        frame, size = self.data[block.offset :][: block.size], ctypes.c_size_t(block.size)
        out = ctypes.create_string_buffer(zstd.ZSTD_getFrameContentSize(frame, size))
        zstd.ZSTD_decompress(out, ctypes.c_size_t(len(out)), frame, size)
        return Reader(out.raw)

    def blocks(self, reference):
        if not reference.size:
            return []
        entries, blocks = self.open(reference), []
        offset = entries.varint()
        while entries.at < len(entries.data):
            items, size, _ = entries.varint(), entries.varint(), entries.take(8)
            blocks.append(Block(offset, size, items))
            offset += size
        return blocks

    def block_of_cells(self, block):
        text, blob = lambda id: self.strings[id].decode(), self.strings.__getitem__
        reader = self.open(block)
        kinds = reader.numbers(block.items)
        payloads = [
            map(convert, reader.numbers(kinds.count(kind)))
            for kind, convert in enumerate([int, real, text, blob, float], 1)
        ]
        of_kind = [repeat(None), *payloads, repeat(GAP)]
        return [next(of_kind[kind]) for kind in kinds]

    def cells(self, table, column):
        cells = []
        for number, block in enumerate(self.columns[table, column]):
            own = self.block_of_cells(block)
            if GAP in own:
                starts, keys = (
                    self.block_of_cells(blocks[number]) for blocks in self.gap_lists[table, column]
                )
                later = {}
                for row, (_, start, key) in reversed(list(enumerate(zip(own, starts, keys)))):
                    if own[row] is GAP:
                        own[row] = later[key] - start
                    if start is not None:
                        later[key] = start
            cells += own
        return cells + [None] * (self.row_counts[table] - len(cells))

    def arg_sets(self):
        """Each set as {key: (type, value)}."""
        for block in self.arg_blocks:
            reader = self.open(block)
            own = reader.strings(reader.varint())
            texts = [text and text.decode(errors="replace") for text in self.strings + own]
            texts = ["" if text == b"" else text for text in texts]
            shapes = [
                [[reader.varint() for _ in range(3)] for _ in range(reader.varint())]
                for _ in range(reader.varint())
            ]
            shape_of_set = reader.numbers(block.items)
            convert = {2: texts.__getitem__, 3: real, 6: texts.__getitem__, 7: lambda _: None}
            values = [
                [
                    map(convert.get(kind, int), reader.numbers(shape_of_set.count(number)))
                    for _, _, kind in shape
                ]
                for number, shape in enumerate(shapes)
            ]
            for number in shape_of_set:
                yield {
                    texts[key]: (ARG_TYPES[kind], next(value))
                    for (key, _, kind), value in zip(shapes[number], values[number])
                }
