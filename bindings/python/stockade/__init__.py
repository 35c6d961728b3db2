"""Calls C, C++ and Rust in a sandbox, with no bindings to write.

    lib = stockade.load("geometry.c")
    lib.add(1, 2)

A library has only the guest's own names. All else is a function here that takes the library.
"""

from stockade._errors import (
    Cancelled,
    CompileError,
    Error,
    Exited,
    GrantError,
    GuestMemoryError,
    LoadError,
    Stopped,
    Timeout,
    Trap,
)
from stockade._isolates import (
    cancel,
    close,
    listen_for_debugger,
    measurement,
    packed,
    packed_names,
    release,
    reset,
    set_timeout,
    snapshot,
)
from stockade._library import Library, Type, raw
from stockade._loading import load
from stockade._memory import address_of, array, buffer, map_file, new, sizeof
from stockade._native import Function, Pointer, Struct, __version__, cast, read, string, view
from stockade._profiling import Profile, profile
from stockade._reports import Report, this_thread, thread_local, thread_local_offset, threads
from stockade._values import Callback, Handle

__all__ = [
    "Callback",
    "Cancelled",
    "CompileError",
    "Error",
    "Exited",
    "Function",
    "GrantError",
    "GuestMemoryError",
    "Handle",
    "Library",
    "LoadError",
    "Pointer",
    "Profile",
    "Report",
    "Stopped",
    "Struct",
    "Timeout",
    "Trap",
    "Type",
    "__version__",
    "address_of",
    "array",
    "buffer",
    "cancel",
    "cast",
    "close",
    "listen_for_debugger",
    "load",
    "map_file",
    "measurement",
    "new",
    "packed",
    "packed_names",
    "profile",
    "raw",
    "read",
    "release",
    "reset",
    "set_timeout",
    "sizeof",
    "snapshot",
    "string",
    "this_thread",
    "thread_local",
    "thread_local_offset",
    "threads",
    "view",
]
