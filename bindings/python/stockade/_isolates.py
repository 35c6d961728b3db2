"""What can be done to a library as a whole."""

import dataclasses
import os

from stockade._library import Library, packed_function
from stockade._native import Function


def reset(library: Library) -> None:
    """Makes a library usable again, as it was at its `snapshot`, or else when it was loaded.

    Its functions stay valid, and its pointers do not. Calls on other threads are cancelled.
    """
    library.__parts__.instance.reset()


def snapshot(library: Library) -> None:
    """Makes the library's present state the one to which it resets."""
    library.__parts__.instance.snapshot()


def close(library: Library) -> None:
    """Runs the guest's destructors and frees it, as the end of a `with` block does."""
    library.__parts__.instance.close()


def cancel(library: Library) -> None:
    """Ends the calls that are running, or else the next one, with `Cancelled`."""
    library.__parts__.instance.cancel()


def set_timeout(library: Library, seconds: float | None) -> None:
    """Changes the time limit of each later call."""
    parts = library.__parts__
    parts.instance.set_timeout(seconds)
    parts.recipe.settings = dataclasses.replace(parts.recipe.settings, timeout=seconds)


def measurement(library: Library) -> str:
    """The SHA-256 of all that decides what the library's code does."""
    return library.__parts__.module.measurement


def release(library: Library, kept: object) -> None:
    """Takes a callback or a handle's object back. The guest traps if it uses it again."""
    library.__parts__.instance.release(kept)


def packed(library: Library, name: str) -> Function | None:
    """The packed function that the guest registered under `name`, or exports as `__tvm_ffi_NAME`."""
    return packed_function(library.__parts__, name)


def packed_names(library: Library) -> list[str]:
    """The names of the packed functions that the guest has registered."""
    return library.__parts__.instance.packed_names()


def listen_for_debugger(library: Library, path: str | os.PathLike[str], *, wait: bool = False) -> None:
    """Lets `stockade debug --attach PATH` debug a library that was loaded with `debug=True`.

    With `wait`, this returns once a debugger has set its breakpoints.
    """
    library.__parts__.instance.listen_for_debugger(os.fsdecode(path), wait)
