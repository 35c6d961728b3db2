"""The object that has a guest's names, and how it describes and pickles itself."""

import dataclasses
import inspect
import keyword
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from stockade._native import Function, Instance, Module, Namespace, Struct, read
from stockade._recipe import Recipe

PACKED_EXPORT = "__tvm_ffi_"


@dataclasses.dataclass(frozen=True)
class Parts:
    """What stands behind a library."""

    module: Module
    instance: Instance
    recipe: Recipe
    known: dict[str, Any]
    """The names that have been looked up and cannot change."""


class Library(Namespace):
    # Its `__doc__` is a property, which describes the guest.
    __module__ = "stockade"
    __slots__ = ("__parts__", "__weakref__")
    __parts__: Parts

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __missing__(self, name: str) -> Any:
        parts = self.__parts__
        if (loaded := parts.instance.load(name)) is not None:
            return loaded[0]
        found = _find(parts, name)
        if found is None:
            raise AttributeError(parts.module.why_missing(name), name=name, obj=self)
        parts.known[name] = found
        return found

    def __getitem__(self, name: str) -> Any:
        """For a name that is no Python identifier."""
        try:
            return self.__missing__(name)
        except AttributeError as error:
            raise KeyError(str(error)) from None

    def __setattr__(self, name: str, value: object) -> None:
        variable = self.__parts__.instance.variable(name)
        if variable is None:
            raise AttributeError(f"the guest exports no variable {name!r}", name=name, obj=self)
        self.__parts__.instance.store(variable, value)

    def __dir__(self) -> list[str]:
        module, instance = self.__parts__.module, self.__parts__.instance
        exports = (name.removeprefix(PACKED_EXPORT).partition("(")[0] for name in module.exports())
        names = {*exports, *module.constant_names(), *module.type_names(), *instance.packed_names()}
        return sorted(name for name in names if name.isidentifier())

    def __repr__(self) -> str:
        parts = self.__parts__
        return f"<stockade.Library {parts.recipe.name!r}, {len(parts.module.exports())} exports>"

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        module, instance = self.__parts__.module, self.__parts__.instance
        sections = {
            "Exports": [module.declaration(name) for name in module.exports()],
            "Packed functions": [ascii(name) for name in instance.packed_names()],
            "Constants": [f"{name} = {instance.constant(name)!r}" for name in module.constant_names()],
        }
        listed = ("\n    ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
        return "\n\n".join([f"{self.__parts__.recipe.name}, in a sandbox.", *listed])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.__parts__.instance.close()

    def __reduce__(self) -> tuple[Any, ...]:
        from stockade._workers import library_of

        return library_of, (self.__parts__.recipe,)


class Type:
    """A struct or a union of the guest's. To call it makes a `Struct`, whose other members are zero."""

    __module__ = "stockade"

    def __init__(self, instance: Instance, name: str) -> None:
        self._instance = instance
        self.__name__ = name

    def __call__(self, *values: object, **members: object) -> Struct:
        made: Struct = read(self._instance.allocate(self.__name__, None))
        names = list(dict(made))
        if len(values) > len(names):
            raise TypeError(f"{self.__name__} has {len(names)} members, but {len(values)} were given")
        for name, value in dict(**dict(zip(names, values, strict=False)), **members).items():
            setattr(made, name, value)
        return made

    def __repr__(self) -> str:
        return f"<stockade.Type {self.__name__}>"


class _Instance(Instance):
    __slots__ = ()

    def __del__(self) -> None:
        # The destructors may call back, which is unsafe once the collector has begun to clear a cycle.
        self.finish()


def raw(function: Function) -> Function:
    """The same function, except that a `const char *` in its result stays a `Pointer`."""
    made = function.__target__.keeping_pointers() or function
    vars(made).update(__name__=function.__name__, __qualname__=function.__name__)
    return made


def start(module: Module, recipe: Recipe) -> Library:
    instance = _Instance(module)
    instance.start(recipe.settings)
    parts = Parts(module, instance, recipe, {})
    library = Library(parts.known)
    object.__setattr__(library, "__parts__", parts)
    return library


def packed_function(parts: Parts, name: str) -> Function | None:
    return _picklable(parts, name, parts.instance.packed(name))


def _find(parts: Parts, name: str) -> Any:
    instance = parts.instance
    if (function := instance.function(name)) is not None:
        return _picklable(parts, name, function)
    if (constant := instance.constant(name)) is not None:
        return constant
    if (function := packed_function(parts, name)) is not None:
        return function
    found = instance.type_named(name)
    return Type(instance, name) if found is True else found


def _picklable(parts: Parts, name: str, function: Function | None) -> Function | None:
    if function is not None:
        vars(function).update(__name__=name, __qualname__=name, __recipe__=parts.recipe)
    return function


def _signature(function: Function) -> inspect.Signature:
    names, is_variadic = function.__target__.parameters()
    parameters = []
    for position, name in enumerate(names):
        usable = name + "_" * keyword.iskeyword(name) if name and name.isidentifier() else f"_{position}"
        parameters.append(inspect.Parameter(usable, inspect.Parameter.POSITIONAL_OR_KEYWORD))
    if is_variadic:
        parameters.append(inspect.Parameter("_arguments", inspect.Parameter.VAR_POSITIONAL))
    return inspect.Signature(parameters)


def _call_with_keywords(function: Function, /, *arguments: object, **keywords: object) -> Any:
    return function(*_signature(function).bind(*arguments, **keywords).args)


def _reduce(function: Function) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    from stockade._workers import function_of

    if "__recipe__" not in vars(function):
        raise TypeError("only a function that has a name in its library can be pickled")
    return function_of, (vars(function)["__recipe__"], function.__name__)


# The native type has only what a call needs. A subclass would lose its quick way of calling.
for _name, _member in {
    "__doc__": property(lambda function: function.__target__.declaration()),
    "__repr__": lambda function: f"<stockade.Function {function.__doc__}>",
    "__signature__": property(_signature),
    "__call_with_keywords__": _call_with_keywords,
    "__reduce__": _reduce,
}.items():
    setattr(Function, _name, _member)
