"""Where the time goes: into guests, into Python, or into crossing between them."""

import functools
import html
import json
import os
from typing import Any, Self

from stockade._errors import Error
from stockade._native import Profiler, Recording
from stockade._values import Callback


class Profile:
    """Each crossing of each library in the process. It prints as a table, and a notebook shows its page."""

    __module__ = "stockade"

    def __init__(self, source: Profiler | Recording) -> None:
        self._source = source

    def stop(self) -> None:
        """Ends the recording, as the end of a `with` block does."""
        if isinstance(self._source, Profiler):
            self._source = self._source.stop()

    def reset(self) -> "Profile":
        """Starts afresh, and returns what had been recorded."""
        if not isinstance(self._source, Profiler):
            raise Error("the profile has stopped; start another")
        return Profile(self._source.reset())

    @property
    def crossings(self) -> list[dict[str, Any]]:
        """One row for each name and direction, with `name`, `direction`, `calls`, `total_ns` and more."""
        return list(json.loads(self._recording().json())["crossings"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `.json`, `.html`, `.pftrace` or `.folded`, by the extension."""
        self._recording().save(os.fsdecode(path))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return self._recording().table()

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 40rem; border: 0"
        page = html.escape(self._recording().html())
        return f'<iframe sandbox="allow-scripts" title="Profile" style="{style}" srcdoc="{page}"></iframe>'

    def _recording(self) -> Recording:
        source = self._source
        return source if isinstance(source, Recording) else source.snapshot()


def profile(*, rate: int | None = None) -> Profile:
    """Starts to record. `rate` is how often a second the guests' stacks are sampled."""
    return Profile(Profiler(rate))


def name_of(function: object) -> str:
    if isinstance(function, Callback | functools.partial):
        return name_of(function.function if isinstance(function, Callback) else function.func)
    return str(getattr(function, "__qualname__", type(function).__qualname__))
