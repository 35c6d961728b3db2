"""Times calls from Python beside apache-tvm-ffi and cffi. Each figure is the best of alternating rounds."""

import argparse
import subprocess
import tempfile
import timeit
from pathlib import Path
from typing import Any, NamedTuple

import cffi
import tvm_ffi
from tvm_ffi import libinfo

import stockade

SOURCE = Path(__file__).with_suffix(".c")
DECLARATIONS = """
    struct point { double x, y; };
    int add(int, int);
    size_t length(const char *);
    const char *name(void);
    struct point scale(struct point, double);
    int twice(int (*)(int), int);
    int ends(const unsigned char *, size_t);
    void mark(unsigned char *, size_t);
"""
# Short enough that some rounds pass undisturbed on a busy machine.
SECONDS_PER_ROUND = 0.002


class Row(NamedTuple):
    title: str
    ours: str
    peer: str
    theirs: str
    target: float | None = 1.0
    """`None` where confinement needs a copy."""


ROWS = [
    Row("add(1, 2)", "add(1, 2)", "apache-tvm-ffi", "tvm_add(1, 2)", 0.5),
    Row("lib.add(1, 2)", "lib.add(1, 2)", "apache-tvm-ffi", "tvm.add(1, 2)", 0.5),
    Row("add(1, 2)", "add(1, 2)", "cffi", "c_add(1, 2)"),
    Row("str in", "lib.length(text)", "cffi", "c.length(text.encode())"),
    Row("str out", "lib.name()", "cffi", "ffi.string(c.name()).decode()"),
    Row("dict in, struct out", "lib.scale(members, 2.0).x", "cffi", "c.scale(members, 2.0).x"),
    Row("struct in and out", "lib.scale(point, 2.0).x", "cffi", "c.scale(c_point, 2.0).x"),
    Row("two callbacks", "lib.twice(triple, 2)", "cffi", "c.twice(c_triple, 2)"),
    Row(
        "two of a new lambda",
        "lib.twice(lambda x: x, 2)",
        "cffi",
        "c.twice(ffi.callback(kind, lambda x: x), 2)",
    ),
    Row("64 B of bytes", "lib.ends(small, 64)", "cffi", "c.ends(small, 64)"),
    Row("64 B written", "lib.mark(small_array, 64)", "cffi", "c.mark(ffi.from_buffer(small_array), 64)"),
    Row(
        "64 MiB in the guest", "lib.mark(inside, size)", "cffi", "c.mark(ffi.from_buffer(large_array), size)"
    ),
    Row("64 MiB of bytes", "lib.ends(large, size)", "cffi", "c.ends(large, size)", None),
    Row(
        "64 MiB of bytes",
        "lib.ends(large, size)",
        "cffi and one copy",
        "copy[:] = large; c.ends(large, size)",
        None,
    ),
]


def make_names(clang: str, folder: Path) -> dict[str, Any]:
    native, includes = folder / "calls.so", [f"-I{path}" for path in libinfo.include_paths()]
    subprocess.run(
        [clang, "-O2", "-march=native", "-shared", "-fPIC", *includes, SOURCE, "-o", native], check=True
    )
    ffi = cffi.FFI()
    ffi.cdef(DECLARATIONS)
    lib, c, tvm = stockade.load(SOURCE, flags=includes), ffi.dlopen(str(native)), tvm_ffi.load_module(native)
    size, members, kind = 64 << 20, {"x": 2.0, "y": 1.5}, ffi.typeof("int (*)(int)")

    def triple(x: int) -> int:
        return 3 * x

    return {
        "lib": lib,
        "c": c,
        "ffi": ffi,
        "tvm": tvm,
        "add": lib.add,
        "c_add": c.add,
        "tvm_add": tvm.add,
        "text": "a string of 24 letters..",
        "members": members,
        "point": lib.scale(members, 1),
        "c_point": c.scale(members, 1),
        "kind": kind,
        "triple": triple,
        "c_triple": ffi.callback(kind, triple),
        "small": b"x" * 64,
        "small_array": bytearray(64),
        "size": size,
        "large": b"x" * size,
        "large_array": bytearray(size),
        "copy": memoryview(bytearray(size)),
        "inside": stockade.buffer(lib, size),
    }


def measure(row: Row, names: dict[str, Any], rounds: int) -> list[float]:
    results = [eval(statement.split("; ")[-1], names) for statement in (row.ours, row.theirs)]
    if results[0] != results[1]:
        raise SystemExit(f"{row.title}: the results differ: {results}")
    timers = [timeit.Timer(statement, globals=names) for statement in (row.ours, row.theirs)]
    counts = [1 + int(SECONDS_PER_ROUND / min(timer.repeat(5, 3)) * 3) for timer in timers]
    times = [
        [timer.timeit(count) / count for timer, count in zip(timers, counts, strict=True)]
        for _ in range(rounds)
    ]
    return [min(side) * 1e9 for side in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clang")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        names = make_names(arguments.clang, Path(folder))
    print(f"\n{'from Python':22}{'ns':>10}  {'peer':18}{'ns':>10}{'ratio':>11}  target")
    for row in ROWS:
        ours, theirs = measure(row, names, 30 * arguments.rounds)
        ratio = ours / theirs
        verdict = (
            "a copy" if row.target is None else f"{row.target} {'met' if ratio <= row.target else 'MISSED'}"
        )
        print(f"{row.title:22}{ours:10.0f}  {row.peer:18}{theirs:10.0f}{ratio:11.2f}  {verdict}", flush=True)


if __name__ == "__main__":
    main()
