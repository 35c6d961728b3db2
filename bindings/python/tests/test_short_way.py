"""A function's first calls take the general way, and later ones a short way. The two must agree."""

import copy
import functools
import itertools
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import stockade
from support import load_source, wait_until

NUMBERS = [
    "_Bool",
    "signed char",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long",
    "float",
    "double",
]
SOURCE = """
    #include <string.h>
    struct small { signed char a; _Bool b; short c; float d; };
    struct large { struct small first; long second; struct small third; };
    struct small small(struct small it) { return it; }
    struct large large(int a, struct large it, signed char b) { return it.second += a + b, it; }
    const char *text(const char *it) { return it; }
    int both(char *a, char *b) { return a[0] = 'x', b[0]; }
    int apply(int (*function)(int), int x) { return function(x); }
""" + "".join(f"{name} same{index}({name} it) {{ return it; }}\n" for index, name in enumerate(NUMBERS))
EDGES = [
    sign * 2**bits + step
    for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64)
    for sign in (1, -1)
    for step in (-1, 0)
]


def outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> str:
    arguments = copy.deepcopy(arguments)
    try:
        return repr((function(*arguments), arguments))
    except (TypeError, OverflowError) as error:
        return repr(error)


def test_both_ways_agree(tmp_path: Path) -> None:
    lib = load_source(tmp_path, SOURCE)
    small, shared = {"a": -1, "b": True, "c": -2, "d": 0.5}, bytearray(b"a")
    values = [*EDGES, True, 0.1, 1e300, float("nan"), None, "1"]
    records = [small, {"c": -2}, {"c": 1, "a": -1}, {"a": 128}, {"e": 1}, {}, lib.small(small), (1, 0)]
    texts = ["", "é", "x" * 63, "x" * 64, "x" * 10_000, "a\0b", "\udcff", b"\xff", bytearray(b"a"), None, 1]
    cases: list[tuple[str, tuple[Any, ...]]] = [
        *((f"same{index}", (value,)) for index, value in itertools.product(range(len(NUMBERS)), values)),
        *(("small", (record,)) for record in records),
        *(("large", (-1, {"first": record, "second": -5, "third": small}, -2)) for record in records),
        *(("text", (text,)) for text in texts),
        *(("both", pair) for pair in [(shared, shared), (shared, bytearray(b"b")), (b"a", b"b"), ("a", "b")]),
    ]
    usual: dict[str, tuple[Any, ...]] = {
        "small": ({},),
        "large": (0, {}, 0),
        "text": ("",),
        "both": (b"a", b"b"),
    }
    for name, arguments in cases:
        function = lib.__parts__.instance.function(name)
        assert function is not None
        general = outcome(function, arguments)
        for _ in range(5):
            function(*usual.get(name, (0,)))
        assert outcome(function, arguments) == general, (name, arguments)


def test_a_view_is_used_in_place_only_where_it_lives(tmp_path: Path) -> None:
    lib = load_source(tmp_path, SOURCE)
    old = stockade.buffer(lib, 4)
    stockade.reset(lib)
    for view in (old, stockade.buffer(lib, 4), memoryview(bytearray(4))):
        for _ in range(10):
            view[:] = b"abcd"
            assert (lib.both(view[1:], view[3::-1]), bytes(view)[2:]) == (ord("d"), b"cd")
            assert (lib.both(view[2:3], view[3:]), bytes(view)[2:]) == (ord("d"), b"xd")


def test_passing_callbacks_do_not_pile_up(tmp_path: Path) -> None:
    lib = load_source(tmp_path, SOURCE)
    alive: weakref.WeakSet[object] = weakref.WeakSet()

    def has_dropped_some() -> bool:
        before = len(alive)
        function = functools.partial(max, 0)
        alive.add(function)
        return bool(lib.apply(function, 1)) and len(alive) <= before

    for _ in range(3):
        wait_until(has_dropped_some)


def test_a_remembered_callback_is_the_right_one(tmp_path: Path) -> None:
    lib = load_source(tmp_path, SOURCE)
    for number in range(2000):
        assert lib.apply(lambda x, number=number: x + number, 1) == number + 1
    for forget in (functools.partial(stockade.release, lib, abs), functools.partial(stockade.reset, lib)):
        assert sum(lib.apply(abs, -1) for _ in range(10)) == 10
        forget()
        assert lib.apply(abs, -1) == 1
