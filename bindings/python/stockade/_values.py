"""The Python classes of values that cross the boundary."""

import dataclasses
import enum
import functools
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

Enumerators = tuple[tuple[str, int], ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Handle:
    """Passes `value` as a handle, even if it is a number or a string. It comes back as `value`.

    Through `<graalvm/llvm/polyglot.h>`, the guest can use what is listed here, and nothing else.
    """

    __module__ = "stockade"

    value: Any
    _: dataclasses.KW_ONLY
    readable: Collection[str] = ()
    writable: Collection[str] = ()
    methods: Collection[str] = ()
    elements: bool = False
    """Whether it can read and write the items of a sequence."""

    def __post_init__(self) -> None:
        if any(isinstance(names, str) for names in (self.readable, self.writable, self.methods)):
            raise TypeError("a string would list each of its parts; give a list of names")

    def _listed(self, name: str) -> str | None:
        lists = {"method": self.methods, "writable": self.writable, "readable": self.readable}
        return next((kind for kind, names in lists.items() if name in names), None)

    def _get(self, name: str) -> Any:
        return self.value[name] if isinstance(self.value, dict) else getattr(self.value, name)

    def _set(self, name: str, value: object) -> None:
        if isinstance(self.value, dict):
            self.value[name] = value
        else:
            setattr(self.value, name, value)

    def _length(self) -> int | None:
        return len(self.value) if self.elements else None

    def _element(self, index: int) -> Any:
        return self.value[index]

    def _set_element(self, index: int, value: object) -> None:
        self.value[index] = value


@dataclasses.dataclass(frozen=True, eq=False)
class Callback:
    """A function for the guest to call, with what its types do not say."""

    __module__ = "stockade"

    function: Callable[..., Any]
    _: dataclasses.KW_ONLY
    raw: bool = False
    """Whether a `const char *` arrives as a `Pointer`, for bytes that are no C string."""
    prototype: str | None = None
    """Such as `"int tick(int)"`, for an import that the debug information does not describe."""

    def __call__(self, *arguments: object) -> Any:
        return self.function(*arguments)


class _GuestEnum(enum.IntEnum):
    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        # No module has the class, so the pickle carries it.
        enumerators = tuple((name, member.value) for name, member in type(self).__members__.items())
        return _enumerator, (type(self).__name__, enumerators, self.value)


@functools.lru_cache(maxsize=4096)
def enum_class(name: str, enumerators: Enumerators) -> Any:
    """Leaves out the names that `enum` keeps for itself, whose values stay plain integers."""
    usable = {key: value for key, value in enumerators if key != "mro" and not key[:1] == key[-1:] == "_"}
    make: Any = _GuestEnum
    return make(name, list(usable.items()), module="stockade")


def enum_members(name: str, enumerators: Sequence[tuple[str, int]]) -> tuple[Any, dict[int, Any]]:
    """The class, and its members by value."""
    made = enum_class(name, tuple(enumerators))
    return made, {member.value: member for member in made}


def _enumerator(name: str, enumerators: Enumerators, value: int) -> Any:
    return enum_class(name, enumerators)(value)


def tensor(
    data: memoryview | bytearray, element: str, shape: Sequence[int], strides: Sequence[int] | None
) -> "NDArray[Any]":
    """The strides count elements."""
    import numpy

    dtype = numpy.dtype("bool" if element == "bool8" else element)
    byte_strides = None if strides is None else [stride * dtype.itemsize for stride in strides]
    return numpy.ndarray(shape, dtype, data, strides=byte_strides)
