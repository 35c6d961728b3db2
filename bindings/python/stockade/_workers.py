"""What a pickled library becomes: an isolate for each thread that uses it, made at the first use."""

import collections
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from stockade._library import Library, Parts, start
from stockade._native import Function, Module
from stockade._recipe import Recipe

Value = TypeVar("Value")

# A worker lives long, and sees ever new libraries. One that is still in use outlives its place here.
_REMEMBERED = 64
_modules: collections.OrderedDict[str, Module] = collections.OrderedDict()
_libraries: collections.OrderedDict[str, "WorkerLibrary"] = collections.OrderedDict()
_lock = threading.RLock()


class WorkerLibrary(Library):
    """Each thread that uses it has an isolate of its own."""

    __slots__ = ("__recipe__", "__threads__")
    __recipe__: Recipe
    __threads__: threading.local

    @property
    def __parts__(self) -> Parts:  # type: ignore[override]
        return own_library(self).__parts__

    __doc__ = vars(Library)["__doc__"]

    def __missing__(self, name: str) -> Any:
        found = getattr(own_library(self), name)
        return WorkerFunction(self, name) if isinstance(found, Function) else found

    def __repr__(self) -> str:
        return f"<stockade.Library {self.__recipe__.name!r}, an isolate for each thread>"

    def __reduce__(self) -> tuple[Any, ...]:
        return library_of, (self.__recipe__,)


class WorkerFunction:
    """Runs in the isolate of the thread that calls it, and leaves that usable whatever happens."""

    def __init__(self, library: WorkerLibrary, name: str) -> None:
        self._library = library
        self.__name__ = self.__qualname__ = name

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        library = own_library(self._library)
        try:
            return getattr(library, self.__name__)(*arguments, **keywords)
        except BaseException:
            library.__parts__.instance.reset_if_stopped()
            raise

    def __repr__(self) -> str:
        return f"<stockade.Function {self.__name__} of {self._library!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return function_of, (self._library.__recipe__, self.__name__)


def library_of(recipe: Recipe) -> WorkerLibrary:
    def make() -> WorkerLibrary:
        library = WorkerLibrary({})
        object.__setattr__(library, "__recipe__", recipe)
        object.__setattr__(library, "__threads__", threading.local())
        return library

    # The timeout is the one setting that can change.
    return _remembered(_libraries, f"{recipe.identity} {recipe.settings.timeout}", make)


def function_of(recipe: Recipe, name: str) -> WorkerFunction:
    return WorkerFunction(library_of(recipe), name)


def own_library(shared: WorkerLibrary) -> Library:
    own: dict[str, Library] = vars(shared.__threads__)
    if not own:
        recipe = shared.__recipe__
        module = _remembered(_modules, recipe.measurement, lambda: Module.of_image(recipe.name, recipe.image))
        own["library"] = start(module, recipe)
    return own["library"]


def _remembered(table: collections.OrderedDict[str, Value], key: str, make: Callable[[], Value]) -> Value:
    with _lock:
        value = table[key] = table.pop(key) if key in table else make()
        if len(table) > _REMEMBERED:
            table.popitem(last=False)
        return value


# The child has no thread that could release the lock.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
