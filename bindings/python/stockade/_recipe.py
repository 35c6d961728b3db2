"""All that it takes to make a library again, here or in another process."""

import dataclasses
import uuid
from collections.abc import Callable, Mapping
from typing import IO, Any

from stockade._native import Module


@dataclasses.dataclass(frozen=True)
class Settings:
    """The grants and limits of `load`, as the native module reads them."""

    imports: Mapping[str, Callable[..., Any]]
    packed: Mapping[str, Callable[..., Any]]
    polyglot: Mapping[str, object]
    dirs: list[str]
    read_only_dirs: list[str]
    files: Mapping[str, bytes]
    env: Mapping[str, str]
    net: list[str]
    allow_native: list[str]
    max_memory: int | None
    timeout: float | None
    stdin: bytes | IO[bytes] | None
    stdout: IO[bytes] | None
    stderr: IO[bytes] | None


@dataclasses.dataclass
class Recipe:
    """What a pickle carries."""

    name: str
    image: bytes = dataclasses.field(repr=False)
    measurement: str
    settings: Settings
    identity: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)
    """Tells two libraries of one image apart."""

    @classmethod
    def of(cls, name: str, module: Module, settings: Settings) -> "Recipe":
        return cls(name, module.image, module.measurement, settings)
