"""Joins sandboxed kernels to `apache-tvm-ffi`, which this module needs."""

from collections.abc import Iterable
from typing import Any

import tvm_ffi
from tvm_ffi import libinfo

import stockade
from stockade._library import PACKED_EXPORT
from stockade._loading import Paths, paths_of

# Otherwise each would come out of a registered function as a `RuntimeError`.
for _error in (stockade.Cancelled, stockade.Exited, stockade.Stopped, stockade.Timeout, stockade.Trap):
    tvm_ffi.register_error(f"stockade.{_error.__name__}", _error)


def load(*sources: Paths, grant: Iterable[str] = (), **options: Any) -> stockade.Library:
    """Like `stockade.load`, with TVM FFI's headers. The guest can call the global functions in `grant`."""
    granted = {name: _GlobalFunction(name) for name in ([grant] if isinstance(grant, str) else grant)}
    return stockade.load(
        *sources,
        include=[*paths_of(options.pop("include", ())), *libinfo.include_paths()],
        packed=granted | dict(options.pop("packed", None) or {}),
        **options,
    )


def register(library: stockade.Library, prefix: str = "", *, override: bool = False) -> list[str]:
    """Makes each packed function of the guest a global function of `tvm_ffi`, and returns those names."""
    exports = library.__parts__.module.exports()
    exported = (name.removeprefix(PACKED_EXPORT) for name in exports if name.startswith(PACKED_EXPORT))
    # TVM's own symbols, such as metadata, have a second prefix.
    names = sorted(
        {*(name for name in exported if not name.startswith("_")), *stockade.packed_names(library)}
    )
    for name in names:
        tvm_ffi.register_global_func(prefix + name, stockade.packed(library, name), override=override)
    return [prefix + name for name in names]


class _GlobalFunction:
    """Pickles by its name."""

    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name
        self._function = tvm_ffi.get_global_func(name)

    def __call__(self, *arguments: object) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _GlobalFunction, (self.__name__,)
