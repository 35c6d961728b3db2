"""What a guest's threads are doing, or were doing at a trap."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stockade._library import Library
    from stockade._native import Pointer


class Report(dict[str, Any]):
    """The fields of a crash report, or of one thread in it. As a string, it is the text for people."""

    __module__ = "stockade"

    def __init__(self, text: str, fields: str) -> None:
        super().__init__(json.loads(fields))
        self._text = text

    def __str__(self) -> str:
        return self._text


def threads(library: "Library") -> list[Report]:
    """The backtrace and thread-locals of each thread that is running guest code or waits in a system call."""
    return library.__parts__.instance.threads()


def this_thread(library: "Library") -> Report:
    """The calling thread's thread-locals, and in a callback its backtrace."""
    return library.__parts__.instance.this_thread()


def thread_local(library: "Library", name: str) -> "Pointer":
    """A pointer to the calling thread's copy of a thread-local."""
    pointer = library.__parts__.instance.thread_local(name)
    if pointer is None:
        raise AttributeError(f"the guest has no thread-local {name!r}")
    return pointer


def thread_local_offset(library: "Library", name: str) -> int | None:
    """How far a thread-local is from each thread's thread pointer."""
    return library.__parts__.module.thread_local_offset(name)
