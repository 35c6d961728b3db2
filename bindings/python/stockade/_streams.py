"""A guest reads and writes bytes, and these let text files stand for its streams too."""

import codecs
import io
from typing import IO, Any, cast


def reader(source: bytes | str | IO[Any] | None) -> bytes | IO[bytes] | None:
    if isinstance(source, io.TextIOWrapper):
        return cast(IO[bytes], source.buffer)
    contents = source.read() if isinstance(source, io.TextIOBase) else source
    return contents.encode() if isinstance(contents, str) else contents


def writer(file: IO[Any] | None) -> IO[bytes] | None:
    return cast(IO[bytes], _TextWriter(file)) if isinstance(file, io.TextIOBase) else file


class _TextWriter:
    def __init__(self, file: io.TextIOBase) -> None:
        self._file = file
        # A write can end inside a character.
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def write(self, data: bytes) -> int:
        self._file.write(self._decoder.decode(data))
        return len(data)

    def flush(self) -> None:
        self._file.flush()
