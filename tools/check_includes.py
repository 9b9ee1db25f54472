"""Refuses an #include that points the wrong way, and any circle of modules or of folders.

A module is a header and the source file of the same name. Usage: check_includes.py FILE...
"""

import re
import sys
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

# A file may include its own part and the parts of lower layers. Each format is a part.
LAYERS = {
    "base": 0,
    "protos": 0,
    "store": 1,
    "parsers/input": 2,
    "parsers/load": 3,
    "parsers/symbols": 4,
    "parsers/trackers": 5,
    "parsers/*": 6,
    "parsers": 7,
    "functions": 7,
    "ext": 8,
    "cli": 9,
}
INCLUDE = re.compile(r'^#include "([^"]+/[^"]+)"', re.M)

Edges = list[tuple[PurePosixPath, PurePosixPath]]


def part_of(file: PurePosixPath) -> str:
    in_parser_folder = file.parts[0] == "parsers" and len(file.parts) > 2
    return "/".join(file.parts[: 2 if in_parser_folder else 1])


def layer_of(part: str) -> int:
    return LAYERS.get(part, LAYERS["parsers/*"] if part.startswith("parsers/") else 0)


def may_include(part: str, other: str) -> bool:
    if part == "functions" and other.startswith("parsers"):
        return False
    return part == other or layer_of(other) < layer_of(part)


def wrong_ways(edges: Edges) -> Iterator[str]:
    for file, header in edges:
        if not may_include(part_of(file), part_of(header)):
            yield f"{file} may not include {header}"


def circles(edges: Edges, node_of: Callable[[PurePosixPath], PurePosixPath]) -> Iterator[str]:
    graph: dict[PurePosixPath, set[PurePosixPath]] = {}
    for file, header in edges:
        if node_of(file) != node_of(header):
            graph.setdefault(node_of(header), set()).add(node_of(file))
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            circle = error.args[1]
            yield "a circle: " + " -> ".join(map(str, circle))
            graph[circle[1]].remove(circle[0])


def faults(edges: Edges) -> list[str]:
    return [
        *wrong_ways(edges),
        *circles(edges, lambda file: file.with_suffix("")),
        *circles(edges, lambda file: file.parent),
    ]


def main() -> int:
    found = faults(
        [
            (PurePosixPath(file), PurePosixPath(header))
            for file in sys.argv[1:]
            for header in INCLUDE.findall(Path(file).read_text())
        ]
    )
    for fault in found:
        print(fault)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
