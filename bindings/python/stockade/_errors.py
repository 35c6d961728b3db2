"""The exceptions. They pickle with all their attributes."""

from collections.abc import Sequence

from stockade._reports import Report


class Error(Exception):
    """Any failure of Stockade or of a guest, except for a value of the wrong type or size."""

    __module__ = "stockade"


class CompileError(Error):
    """An input could not be read, compiled or linked."""

    __module__ = "stockade"


class LoadError(Error):
    """The verifier rejected an image, or it is not the one that was expected."""

    __module__ = "stockade"


class GrantError(Error):
    """A folder, an address or a native function cannot be granted."""

    __module__ = "stockade"


class GuestMemoryError(Error):
    """A pointer leads to no memory of the guest's, or the guest has no room."""

    __module__ = "stockade"


class Trap(Error):
    """The guest did what it may not. Its library needs `stockade.reset`."""

    __module__ = "stockade"

    backtrace: Sequence[str] = ()
    """The guest's functions, innermost first."""
    report: Report
    """Backtraces with lines, thread-locals, registers and the memory map."""
    status: int
    """What a shell reports for a native program that ends this way."""


class Timeout(Trap, TimeoutError):
    """A call took longer than its library's timeout."""

    __module__ = "stockade"


class Cancelled(Trap):
    """`stockade.cancel` ended the call."""

    __module__ = "stockade"


class Exited(Error):
    """The guest called `exit`. Its library needs `stockade.reset`."""

    __module__ = "stockade"

    status: int
    """What it passed."""


class Stopped(Error):
    """An earlier call failed, and the library has not been reset since."""

    __module__ = "stockade"


_PACKED_KINDS = (
    AssertionError,
    AttributeError,
    IndexError,
    KeyError,
    MemoryError,
    NotImplementedError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
    ZeroDivisionError,
)


def raised(kind: str, message: str) -> Exception:
    """The exception for the error of a packed function. The guest chooses the kind, so only these count."""
    for known in _PACKED_KINDS:
        if known.__name__ == kind:
            return known(message)
    return RuntimeError(f"{kind}: {message}")
