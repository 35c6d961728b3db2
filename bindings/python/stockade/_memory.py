"""Memory that lives in the guest, so that calls copy nothing."""

import math
import operator
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex

from stockade._library import Library
from stockade._native import Pointer

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


def new(library: Library, type: str, value: object = None, *, count: int | None = None) -> Pointer:
    """Allocates one value of a guest's type, or `count` of them. They are zero unless `value` is given.

    The memory lasts as long as the pointer, or any pointer that is derived from it in Python.
    """
    instance = library.__parts__.instance
    pointer = instance.allocate(type, count)
    if value is not None:
        instance.store(pointer, value)
    return pointer


def sizeof(library: Library, type: str) -> int:
    """The size of a guest's type, in bytes."""
    return library.__parts__.module.size_of(type)


def address_of(library: Library, name: str) -> Pointer:
    """A pointer to an exported variable."""
    variable = library.__parts__.instance.variable(name)
    if variable is None:
        raise AttributeError(f"the guest exports no variable {name!r}")
    return variable


def buffer(library: Library, size: int) -> memoryview:
    """Zeroed bytes in the guest. They last as long as the view does."""
    return library.__parts__.instance.buffer(size)


def map_file(library: Library, path: str | os.PathLike[str], *, writable: bool = False) -> memoryview:
    """Maps a whole file in the guest. With `writable`, writes of either side reach the file."""
    return library.__parts__.instance.map_file(os.fsdecode(path), writable)


def array(
    library: Library, shape: SupportsIndex | Iterable[SupportsIndex], dtype: "DTypeLike" = "float64"
) -> "NDArray[Any]":
    """A zeroed NumPy array in the guest. It, its views and its DLPack exports keep that memory alive."""
    import numpy

    element = numpy.dtype(dtype)
    if element.hasobject:
        raise TypeError("the guest could forge the objects of such an array; use a dtype of numbers")
    lengths = [operator.index(length) for length in (shape if isinstance(shape, Iterable) else [shape])]
    if min(lengths, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    memory = buffer(library, math.prod(lengths) * element.itemsize)
    return numpy.ndarray(lengths, element, memory)
