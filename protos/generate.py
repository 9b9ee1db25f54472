"""Turns protoc's description of protos/ into C. Usage: generate.py DESCRIPTOR_SET FOLDER

For each x.proto it writes x.pb.h, with a constant for every field and enum value. For them all it
writes protos/descriptors.c, the tables that parsers/input/descriptors.h declares.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# The numbers of descriptor.proto, which is itself read with them.
SET_FILE, FILE_PACKAGE, NAME, MEMBERS, VALUE_NUMBER = 1, 2, 1, 2, 2
IN_FILE, IN_MESSAGE = (4, 5, 7), (3, 4, 6)  # messages, enums and extensions
EXTENDEE, NUMBER, LABEL, KIND, TYPE_NAME, OPTIONS = 2, 3, 4, 5, 6, 8
REPEATED, FLAGS_ENUM = 3, 73921
MEANINGS = {50000: "KERNEL_SYMBOL", FLAGS_ENUM: "FLAGS", 73922: "PID", 73923: "TID"}


class Message:
    """An encoded message that holds only varints and strings."""

    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = {}
        self.strings: dict[int, list[bytes]] = {}
        self._data, self._at = data, 0
        while self._at < len(data):
            tag, value = self._varint(), self._varint()
            if tag & 7:
                self.strings.setdefault(tag >> 3, []).append(data[self._at : self._at + value])
                self._at += value
            else:
                self.numbers[tag >> 3] = value

    def _varint(self) -> int:
        value = shift = 0
        while True:
            byte = self._data[self._at]
            value, shift, self._at = value | (byte & 0x7F) << shift, shift + 7, self._at + 1
            if byte < 0x80:
                return value

    def text(self, number: int) -> str:
        return b"".join(self.strings.get(number, [])).decode()

    def messages(self, number: int) -> list["Message"]:
        return [Message(data) for data in self.strings.get(number, [])]


@dataclass
class Member:
    """A field of a message, or a value of an enum."""

    number: int
    name: str
    kind: int = 0
    repeated: bool = False
    type_name: str = ""
    meaning: str = "ITSELF"


@dataclass
class Type:
    file: str
    package: str
    name: str  # in full, with a leading dot
    is_enum: bool = False
    is_extension: bool = False  # more fields for the message with that name
    members: list[Member] = field(default_factory=list)


def read_field(schema: Message) -> Member:
    member = Member(schema.numbers[NUMBER], schema.text(NAME), schema.numbers[KIND])
    member.repeated = schema.numbers[LABEL] == REPEATED
    member.type_name = schema.text(TYPE_NAME)
    for options in schema.messages(OPTIONS):
        for number in MEANINGS.keys() & (options.numbers.keys() | options.strings.keys()):
            member.meaning = MEANINGS[number]
        member.type_name = options.text(FLAGS_ENUM) or member.type_name
    return member


def read_value(schema: Message) -> Member:
    number = schema.numbers[VALUE_NUMBER]
    return Member(number - (number >> 63 << 64), schema.text(NAME))


def read_scope(file: str, package: str, scope: str, schema: Message) -> Iterator[Type]:
    messages, enums, extensions = IN_FILE if scope == package else IN_MESSAGE
    for inner in schema.messages(messages):
        name = f"{scope}.{inner.text(NAME)}"
        yield Type(file, package, name, members=[*map(read_field, inner.messages(MEMBERS))])
        yield from read_scope(file, package, name, inner)
    for inner in schema.messages(enums):
        values = [*map(read_value, inner.messages(MEMBERS))]
        yield Type(file, package, f"{scope}.{inner.text(NAME)}", is_enum=True, members=values)
    for inner in schema.messages(extensions):
        extended = inner.text(EXTENDEE)
        yield Type(file, package, extended, is_extension=True, members=[read_field(inner)])


def read_types(descriptor_set: bytes) -> Iterator[Type]:
    for file in Message(descriptor_set).messages(SET_FILE):
        package = "." + file.text(FILE_PACKAGE)
        yield from read_scope(file.text(NAME), package, package, file)


def shout(name: str) -> str:
    """Outer.InnerPart gives OUTER_INNER_PART."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W", "_", name).upper()


def constants(type: Type) -> list[str]:
    if type.is_extension:
        prefix = shout(type.name.rpartition(".")[2])
        return [f"enum {{ {prefix}_{m.name.upper()} = {m.number} }};" for m in type.members]
    path = type.name.removeprefix(type.package + ".")
    # As in protobuf, an enum's values belong to the scope around it.
    scope = path.rpartition(".")[0] if type.is_enum else path
    prefix = shout(scope) + "_" if scope else ""
    lines = [f"    {prefix}{member.name.upper()} = {member.number}," for member in type.members]
    limit = max((member.number for member in type.members), default=0) + 1
    return [
        f'#define {shout(path)}_FULL_NAME "{type.name}"',
        f"enum {shout(path).lower()} {{" if type.is_enum else "enum {",
        *lines,
        f"    {shout(path)}_{'VALUE' if type.is_enum else 'FIELD'}_LIMIT = {limit}",
        "};",
    ]


def header(file: str, types: list[Type]) -> list[str]:
    guard = shout(file)
    lines = [line for type in types if type.file == file for line in constants(type)]
    return [f"#ifndef {guard}", f"#define {guard}", *lines, "#endif"]


def tables(types: list[Type]) -> list[str]:
    own = sorted((type for type in types if not type.is_extension), key=lambda type: type.name)
    indexes = {type.name: index for index, type in enumerate(own)}
    members: dict[str, list[Member]] = {}
    for type in types:
        members.setdefault(type.name, []).extend(type.members)
    offsets: dict[str, int] = {}
    text_size = 0

    def place(name: str) -> str:
        nonlocal text_size
        if name not in offsets:
            offsets[name], text_size = text_size, text_size + len(name) + 1
        return f"{offsets[name]}, {len(name)}"

    type_rows: list[str] = []
    member_rows: list[str] = []
    for type in own:
        listed = sorted(members[type.name], key=lambda member: member.number % 2**32)
        type_rows.append(
            f"{{{{{place(type.name)}}}, {len(member_rows)}, {len(listed)}, {type.is_enum:d}}},"
        )
        member_rows += [
            f"{{{{{place(m.name)}}}, {m.number % 2**32}U, "
            f"{indexes[m.type_name] if m.type_name else 'NO_DESCRIPTOR'}, "
            f"{m.kind}, MEANS_{m.meaning}, {m.repeated:d}}},"
            for m in listed
        ]
    return [
        '#include "parsers/input/descriptors.h"',
        f"const size_t descriptor_count = {len(own)};",
        *["const struct descriptor descriptors[] = {", *type_rows, "};"],
        *["const struct descriptor_member descriptor_members[] = {", *member_rows, "};"],
        *["const char descriptor_names[] =", *(f'"{name}\\0"' for name in offsets), ";"],
    ]


def write_if_changed(path: Path, lines: list[str]) -> None:
    """So that make rebuilds only what includes a file that did change."""
    text = "\n".join(["/* Written by protos/generate.py. */", *lines, ""])
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main(descriptor_set: Path, folder: Path) -> None:
    types = list(read_types(descriptor_set.read_bytes()))
    for file in {type.file for type in types}:
        write_if_changed((folder / file).with_suffix(".pb.h"), header(file, types))
    write_if_changed(folder / "protos/descriptors.c", tables(types))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
