"""The ways to name traces."""

import dataclasses
import os
from typing import IO, Iterable, Iterator, Union

Source = Union[str, "os.PathLike[str]", bytes, bytearray, memoryview, IO[bytes], Iterable[bytes]]
TraceReference = Union[Source, "TraceUriResolver"]


class TraceUriResolver:
    """Subclass it to find traces in a place of your own, and to label them."""

    @dataclasses.dataclass
    class Result:
        trace: TraceReference
        metadata: dict[str, str] = dataclasses.field(default_factory=dict)

    def resolve(self) -> list["TraceUriResolver.Result"]:
        raise NotImplementedError


def resolve(reference: TraceReference) -> Iterator[tuple[Source, dict[str, str]]]:
    """Each trace that a reference stands for, with its labels. Nothing is read yet."""
    if isinstance(reference, TraceUriResolver):
        for found in reference.resolve():
            for source, labels in resolve(found.trace):
                yield source, {**found.metadata, **labels}
    elif isinstance(reference, (str, os.PathLike)):
        yield reference, {"_path": os.fspath(reference)}
    else:
        yield reference, {}
