"""From files to a library."""

import os
import shlex
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any, Literal

from stockade._library import Library, start
from stockade._native import Module
from stockade._recipe import Recipe, Settings
from stockade._streams import reader, writer

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]
Names = str | Iterable[str]


def load(
    *sources: Paths,
    flags: Names = (),
    include: Paths = (),
    define: Mapping[str, object] | None = None,
    libraries: Names = (),
    library_dirs: Paths = (),
    exports: Names = (),
    optimise: int | None = None,
    cpu: str | None = None,
    language: Literal["c", "c++", "rust", "llvm"] | None = None,
    debug: bool = False,
    checked: bool = False,
    leaks: bool = False,
    measurement: str | None = None,
    imports: Mapping[str, Callable[..., Any]] | None = None,
    packed: Mapping[str, Callable[..., Any]] | None = None,
    polyglot: Mapping[str, object] | None = None,
    dirs: Paths = (),
    read_only_dirs: Paths = (),
    files: Mapping[str, bytes | str] | None = None,
    env: Mapping[str, str] | None = None,
    net: Names = (),
    allow_native: Names = (),
    max_memory: int | None = None,
    timeout: float | None = None,
    stdin: bytes | str | IO[Any] | None = None,
    stdout: IO[Any] | None = None,
    stderr: IO[Any] | None = None,
) -> Library:
    """Loads C, C++, Rust, bitcode, archives or an image as a library, and runs its constructors.

    The guest gets no file, variable or address that is not granted here.

    Args:
        sources: Files, or lists of them. They are linked together.
        flags: For clang. One string is split as a shell would. With a `-W` flag, warnings are shown.
        include: Folders of headers.
        define: Macros. `None` and `True` define one as 1.
        libraries: Names of bitcode archives, as for `-l`.
        library_dirs: Where those are.
        exports: The only symbols to export.
        optimise: 0 to 3; the default is 2.
        cpu: The processor to compile for; the default is this one.
        language: For sources whose names do not tell.
        debug: Build for `listen_for_debugger`.
        checked: Trap at the guest's own memory errors too.
        leaks: Also report unreachable blocks when the library closes.
        measurement: Refuse any code but that with this measurement.
        imports: The functions that the guest leaves undefined.
        packed: The packed functions that the guest may look up.
        polyglot: What `polyglot_import` finds.
        dirs: Folders to read and write, each `PATH` or `PATH::GUEST_PATH`.
        read_only_dirs: The same, to read.
        files: Files that exist only in memory, by their path in the guest.
        env: Environment variables.
        net: Each `ADDRESS[:PORT]` that the guest may use.
        allow_native: Each `LIBRARY:PROTOTYPE` of a native function, which runs outside the sandbox.
        max_memory: In bytes. Past it, `malloc` returns null.
        timeout: In seconds, for each call.
        stdin: Its contents, or a file object. The default is empty.
        stdout: A binary or text file object. The default is the process's own.
        stderr: The same.
    """
    paths = [path for source in sources for path in paths_of(source)]
    if not paths:
        raise TypeError("load() needs a file: source, bitcode or an image")
    all_flags = [
        *(f"-I{folder}" for folder in paths_of(include)),
        *(_definition(name, value) for name, value in (define or {}).items()),
        *(shlex.split(flags) if isinstance(flags, str) else flags),
    ]
    settings = Settings(
        imports=dict(imports or {}),
        packed=dict(packed or {}),
        polyglot=dict(polyglot or {}),
        dirs=paths_of(dirs),
        read_only_dirs=paths_of(read_only_dirs),
        files={os.fsdecode(path): _bytes(contents) for path, contents in (files or {}).items()},
        env=dict(env or {}),
        net=_names(net),
        allow_native=_names(allow_native),
        max_memory=max_memory,
        timeout=timeout,
        stdin=reader(stdin),
        stdout=writer(stdout),
        stderr=writer(stderr),
    )
    module = Module(
        {
            "paths": paths,
            "flags": all_flags,
            "libraries": _names(libraries),
            "library_dirs": paths_of(library_dirs),
            "exports": _names(exports),
            "optimise": optimise,
            "cpu": cpu,
            "language": language,
            "debug": debug,
            "checked": checked,
            "leaks": leaks,
            "measurement": measurement,
        }
    )
    if any(flag.startswith("-W") for flag in all_flags):
        for warning in module.warnings:
            warnings.warn(warning, stacklevel=2)
    return start(module, Recipe.of(os.path.basename(paths[0]), module, settings))


def paths_of(paths: Paths) -> list[str]:
    return [
        os.fsdecode(path) for path in ([paths] if isinstance(paths, str | bytes | os.PathLike) else paths)
    ]


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _bytes(contents: bytes | str) -> bytes:
    return contents.encode() if isinstance(contents, str) else bytes(memoryview(contents))


def _definition(name: str, value: object) -> str:
    return f"-D{name}" if value is None else f"-D{name}={int(value) if isinstance(value, bool) else value}"
