import array
import dataclasses
import enum
import inspect
import pickle
import pydoc
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import stockade
from stockade import Library
from support import load_source


def test_numbers_keep_their_values_on_the_short_path_too(lib: Library) -> None:
    for _ in range(600):
        assert (lib.add(1, -3), lib.half(3), lib.half(0.5), lib.negate(0)) == (-2, 1.5, 0.25, True)
        assert lib.same_unsigned(2**64 - 1) == 2**64 - 1
    assert lib.same_huge(-(2**127)) == -(2**127)
    assert lib.conjugate(1 + 2j) == 1 - 2j
    assert lib.negate(np.True_) is False
    assert (lib.add(np.int8(1), True), lib.half(np.float32(1)), lib.half(Fraction(1, 2))) == (2, 0.5, 0.25)
    assert lib.add(b=1, a=2) == 3


@pytest.mark.parametrize("value", [256, -1, 2**64, 2**200, np.int64(300)])
def test_an_integer_that_does_not_fit_raises(lib: Library, value: int) -> None:
    for _ in range(3):
        assert lib.same_byte(255) == 255
        with pytest.raises(OverflowError, match=r"same_byte: argument 1 \(value\)"):
            lib.same_byte(value)


@pytest.mark.parametrize("arguments", [(1.5, 2), ("1", 2), (None, 2), (1,), (1, 2, 3), (np.float64(1.5), 2)])
def test_a_wrong_argument_raises_and_stops_nothing(lib: Library, arguments: tuple[object, ...]) -> None:
    for _ in range(3):
        assert lib.add(1, 2) == 3
        with pytest.raises(TypeError, match="add"):
            lib.add(*arguments)


def test_strings(lib: Library) -> None:
    assert (lib.length("é"), lib.length(b"abc"), lib.length(Path("a/b")), lib.length("x" * 10**6)) == (
        2,
        3,
        3,
        10**6,
    )
    assert (lib.same_text("é"), lib.same_text(None), lib.same_text("\udcff")) == ("é", None, b"\xff")
    assert stockade.string(lib.duplicate("mine")) == "mine"
    assert stockade.raw(lib.same_text)(stockade.address_of(lib, "title")) == stockade.address_of(lib, "title")
    with pytest.raises(OverflowError, match="NUL"):
        lib.length("a\0b")


def test_a_variadic_function_writes_to_a_bytearray(lib: Library) -> None:
    text = bytearray(16)
    assert text[: lib.format(text, len(text), "%d %s %.1f", 7, "and", 0.5)] == b"7 and 0.5"


def test_a_struct_comes_from_anything_that_has_its_members(lib: Library) -> None:
    @dataclasses.dataclass
    class Point:
        x: float
        y: float

    for given in ({"x": 2, "y": 1.5}, (2, 1.5), Point(2, 1.5), lib.point(2, y=1.5), lib.scale([2, 1.5], 1)):
        assert lib.scale(given, 2) == {"x": 4, "y": 3}
    with pytest.raises(TypeError, match="no member `z`"):
        lib.scale({"z": 1}, 2)


def test_a_struct_is_a_python_object(lib: Library) -> None:
    point = lib.scale({"x": 2, "y": 1.5}, 2)
    assert (point.x, point["y"], dict(point), dir(point)) == (4, 3, {"x": 4, "y": 3}, ["x", "y"])
    assert repr(point) == repr(pickle.loads(pickle.dumps(point))) == "point(x=4.0, y=3.0)"
    with pytest.raises(AttributeError, match="no member"):
        point.z = 1
    shape = lib.same_shape({"name": "box", "layer": 7})
    shape.corners[1].x = 5
    assert (lib.width(shape), shape.name, shape.layer, shape.next) == (5, "box", 7, None)
    with pytest.raises(OverflowError, match="3 bits"):
        lib.same_shape({"layer": 8})


def test_a_union_has_each_reading_and_takes_the_last_write(lib: Library) -> None:
    word = lib.same_word({"real": 1.0})
    assert word.whole == 0x3F800000
    word.whole = 0x40000000
    assert lib.same_word(word).real == 2


def test_enums(lib: Library) -> None:
    assert lib.mix("RED", lib.GREEN) is lib.GREEN is lib.colour.GREEN
    assert isinstance(lib.BLUE, enum.IntEnum) and lib.BLUE == 4
    assert type(lib.mix(lib.GREEN, lib.BLUE)) is int
    assert pickle.loads(pickle.dumps(lib.BLUE)).name == "BLUE"


def test_defines_are_attributes(lib: Library) -> None:
    assert (lib.MAX_SIDES, lib.RATIO, lib.VERSION, lib["MAX_SIDES"]) == (12, 1.5, "1.2", 12)


def test_writes_come_back(lib: Library) -> None:
    text, numbers, listed = bytearray(b"quiet"), array.array("i", [5, 5]), [1, 1, 1]
    lib.shout(memoryview(text)[1:], 2)
    lib.count_up(numbers, 2)
    lib.count_up(listed, 3)
    assert (bytes(text), numbers.tolist(), listed) == (b"qUIet", [5, 6], [1, 2, 3])
    as_dict, as_struct = {"x": 1, "y": 1}, lib.point()
    lib.move(as_dict, 2)
    lib.move(as_struct, 2)
    assert (as_dict["x"], as_struct.x) == (3, 2)


def test_what_is_immutable_stays_so(lib: Library) -> None:
    text = bytes(bytearray(b"quiet"))
    lib.shout(text, 5)
    assert text.islower()


def test_out_parameters(lib: Library) -> None:
    quotient, remainder = [0], stockade.new(lib, "int")
    lib.divide(7, 2, quotient, remainder)
    assert (quotient[0], remainder[0]) == (3, 1)
    found: list[stockade.Pointer | None] = [None]
    lib.find_origin(found)
    assert found == [lib.origin]


def test_a_list_that_holds_itself_is_refused(lib: Library) -> None:
    shape: dict[str, object] = {}
    shape["next"] = shape
    with pytest.raises(OverflowError, match="holds itself"):
        lib.width(shape)


def test_dir_help_and_repr(lib: Library) -> None:
    assert {"add", "counter", "MAX_SIDES", "GREEN", "point", "colour"} <= set(dir(lib))
    assert all(hasattr(lib, name) for name in dir(lib))
    text = pydoc.render_doc(lib)
    assert "int add(int a, int b)" in text and "short primes[4]" in text and "MAX_SIDES = 12" in text
    assert "int add(int a, int b)" in pydoc.render_doc(lib.add)
    assert str(inspect.signature(lib.add)) == "(a, b)"
    assert repr(lib.add) == "<stockade.Function int add(int a, int b)>"
    assert "geometry.c" in repr(lib) and "x: 1.0" in repr(lib.origin)
    with pytest.raises(AttributeError, match="static"):
        lib.negative(1)


def test_cxx_and_rust(tmp_path: Path) -> None:
    cxx = load_source(
        tmp_path,
        """
        int area(int side) { return side * side; }
        double area(double a, double b) { return a * b; }
        namespace geo { int sides() { return 4; } }
        void bump(int &value) { value++; }
        """,
        "guest.cpp",
    )
    value = [1]
    cxx.bump(value)
    assert (cxx["area(int)"](3), cxx["geo::sides"](), value, "bump" in dir(cxx)) == (9, 4, [2], True)
    with pytest.raises(AttributeError, match="overloaded"):
        cxx.area(3)
    source = '#[unsafe(no_mangle)] pub extern "C" fn triple(x: u8) -> u32 { 3 * x as u32 }'
    assert load_source(tmp_path, source, "guest.rs").triple(200) == 600
