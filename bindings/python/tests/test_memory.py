import gc
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import stockade
from stockade import Library
from support import GUESTS


class OnlyDLPack:
    def __init__(self, array: NDArray[Any]) -> None:
        self.__dlpack__ = array.__dlpack__


def test_globals_are_live(lib: Library) -> None:
    lib.counter += 3
    assert (lib.next(), lib.counter) == (11, 11)
    lib.origin.x = 5
    lib.primes[-1] = 11
    lib.title, lib.greeting = "bold", "bye"
    assert (stockade.read(lib.origin), list(lib.primes)) == ({"x": 5, "y": 2}, [2, 3, 5, 11])
    assert (lib.title, lib.greeting) == ("bold", "bye")
    with pytest.raises(OverflowError):
        lib.counter = 2**31
    with pytest.raises(stockade.GuestMemoryError):
        lib.limit = 4
    with pytest.raises(AttributeError, match="no variable"):
        lib.add = 4


def test_pointers(lib: Library) -> None:
    shape = stockade.new(lib, "struct shape", {"name": "first"})
    shape.corners[1].x, shape.layer, shape.next = 3, 5, shape
    assert (lib.width(shape), shape.next.next.name, shape["layer"], shape.is_filled) == (3, "first", 5, 0)
    numbers = stockade.new(lib, "int", range(4), count=4)
    numbers[1:3] = [7, 8]
    assert (len(numbers), numbers[:], (numbers + 2)[-1], (numbers + 2) - numbers) == (4, [0, 7, 8, 3], 7, 2)
    assert stockade.cast(numbers, "short *", count=3)[:] == [0, 0, 7]
    assert stockade.view(numbers).cast("i").tolist() == [0, 7, 8, 3]
    assert {lib.same_pointer(numbers), numbers} == {numbers}
    assert lib.choose()(4) == -4
    with pytest.raises(IndexError):
        numbers[4]
    with pytest.raises(TypeError, match="unknown"):
        list(numbers + 1)
    with pytest.raises(TypeError, match="found a pointer to int"):
        lib.sum(numbers, 4)
    with pytest.raises(stockade.GuestMemoryError):
        (numbers + 2**28)[0]


def test_the_guest_keeps_no_copy_of_a_buffer_that_it_could_write(lib: Library) -> None:
    place, inside = stockade.new(lib, "char *"), stockade.buffer(lib, 2)
    with pytest.raises(TypeError, match="writes would be lost"):
        place[0] = bytearray(2)
    place[0] = inside
    place[0][1] = 7
    assert inside[1] == 7


def test_a_pointer_is_good_only_where_its_memory_is(lib: Library) -> None:
    variable, saved = lib.origin, stockade.new(lib, "int", 1)
    stockade.snapshot(lib)
    saved[0], later = 2, stockade.new(lib, "int")
    with pytest.raises(TypeError, match="another library"):
        stockade.load(GUESTS / "geometry.c").same_pointer(later)
    stockade.reset(lib)
    assert (variable.x, saved[0]) == (1, 1)
    with pytest.raises(stockade.GuestMemoryError, match="reset"):
        later[0]


def test_new_frees_what_python_has_dropped() -> None:
    lib = stockade.load(GUESTS / "geometry.c", max_memory=32 << 20)
    kept = stockade.new(lib, "struct point", (1, 2), count=None) + 0
    for _ in range(100):
        stockade.new(lib, "char", count=1 << 20)
        stockade.new(lib, "struct point", (3, 4))
    assert kept.x == 1


def test_an_array_in_the_guest_is_not_copied(lib: Library) -> None:
    values = stockade.array(lib, (2, 3))
    for given in (values[1], np.from_dlpack(values)[1], OnlyDLPack(values[1])):
        lib.remember(given)
        values += 1
        assert lib.recall(2) == values[1, 2]


def test_an_array_keeps_its_memory_alive() -> None:
    lib = stockade.load(GUESTS / "geometry.c")
    values = np.from_dlpack(stockade.array(lib, 1000, "int32"))
    lib.count_up(values, 1000)
    stockade.reset(lib)
    lib.count_up(values, 1000)
    del lib
    gc.collect()
    assert not stockade.array(stockade.load(GUESTS / "geometry.c"), 1000, "int32").any()
    assert values.sum() == 999_000


def test_arrays_of_the_host_are_copied_both_ways_in_any_layout(lib: Library) -> None:
    for wrap in (lambda array: array, OnlyDLPack):
        grid = np.zeros((2, 4), "int32")
        lib.count_up(wrap(grid[:, ::-2].T), 4)
        assert grid.tolist() == [[0, 2, 0, 0], [0, 3, 0, 1]]
    assert lib.sum(np.broadcast_to(2.0, 3), 3) == 6
    assert lib.sum(np.zeros(0), 0) == 0
    points = np.array([(1, 2)], [("x", "f8"), ("y", "f8")])
    lib.move(points, 1)
    assert points["x"][0] == 2


def test_two_arrays_with_gaps_stay_two(lib: Library) -> None:
    grid = np.array([[0, 1], [0, 2]], "int32")
    lib.copy(grid[:, 0], grid[:, 1], 2)
    assert grid.tolist() == [[1, 1], [2, 2]]


@pytest.mark.parametrize("dtype", ["float32", "int64", ">f8", object])
def test_an_array_of_other_numbers_is_refused(lib: Library, dtype: Any) -> None:
    with pytest.raises(TypeError, match="buffer of"):
        lib.sum(np.ones(3, dtype), 3)


def test_the_guest_gets_no_python_objects(lib: Library) -> None:
    with pytest.raises(TypeError, match="pointers of the host"):
        lib.same_pointer(np.array([("a",)], [("member", object)]))
    with pytest.raises(TypeError, match="forge"):
        stockade.array(lib, 3, object)


def test_buffers_and_mapped_files(lib: Library, tmp_path: Path) -> None:
    buffer = stockade.buffer(lib, 5)
    buffer[:] = b"quiet"
    lib.shout(buffer[3:], 2)
    assert bytes(buffer) == b"quiET"
    (tmp_path / "text").write_bytes(b"file")
    lib.shout(stockade.map_file(lib, tmp_path / "text", writable=True), 1)
    assert (tmp_path / "text").read_bytes() == b"File"
    with pytest.raises(stockade.Trap):
        lib.shout(stockade.map_file(lib, tmp_path / "text"), 4)
