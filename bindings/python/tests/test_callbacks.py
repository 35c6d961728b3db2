import gc
import traceback
import weakref
from pathlib import Path
from types import SimpleNamespace

import pytest

import stockade
from stockade import Library
from support import GUESTS, load_source, wait_until


class Thing:
    def double(self, x: int) -> int:
        return 2 * x


def test_a_callback_gets_converted_arguments(lib: Library) -> None:
    assert lib.twice(lambda x: x * 3, 2) == 18
    seen: list[object] = []

    def visitor(point: stockade.Struct, name: str, state: list[object]) -> float:
        state += [dict(point), name]
        return 0.5

    assert (lib.visit(visitor, seen), seen) == (0.5, [{"x": 1, "y": 2}, "origin"])


def test_a_raw_callback_reads_bytes_with_a_nul(lib: Library) -> None:
    seen = bytearray()
    lib.stream(stockade.Callback(lambda data, size: seen.extend(stockade.view(data, size)), raw=True))
    assert seen == b"a\0b"


def test_calls_nest(lib: Library, busy: Library) -> None:
    assert lib.twice(lambda x: lib.twice(lambda y: lib.add(x, y), busy.divide(4, 4)), 1) == 7
    assert [busy.count_on_this_thread(), busy.call(busy.count_on_this_thread)] == [1, 2]


def test_endless_nesting_is_an_error(busy: Library) -> None:
    def again() -> int:
        return int(busy.call(again))

    with pytest.raises((stockade.Trap, RecursionError)):
        again()


def test_an_exception_reaches_the_caller_intact(lib: Library) -> None:
    raised = LookupError("mine")

    def fail(_: int) -> int:
        raise raised

    with pytest.raises(LookupError) as caught:
        lib.twice(lambda x: lib.twice(fail, x), 1)
    assert caught.value is raised and traceback.extract_tb(raised.__traceback__)[-1].name == "fail"
    with pytest.raises(stockade.Stopped, match=r"LookupError: mine.*stockade\.reset"):
        lib.add(1, 2)


def test_a_result_that_does_not_fit_raises(lib: Library) -> None:
    with pytest.raises(OverflowError, match="result of a callback"):
        lib.twice(lambda _: 2**40, 1)


@pytest.mark.parametrize("value", [Thing(), {"a": 1}, [1], (), print, Thing, {1}])
def test_any_object_is_a_handle(lib: Library, value: object) -> None:
    assert lib.same_pointer(value) is value


@pytest.mark.parametrize("value", [7, "text", b"bytes", None])
def test_a_value_is_a_handle_on_request(lib: Library, value: object) -> None:
    assert lib.same_pointer(stockade.Handle(value)) is value


def test_what_the_guest_stores_lives_and_the_rest_does_not(lib: Library) -> None:
    lib.set_handler(0, lambda x: x + 1, Thing())
    thing = Thing()
    lib.twice(thing.double, 1)
    lib.same_pointer(thing)
    passing = weakref.ref(thing)
    del thing
    wait_until(lambda: sum(lib.twice(lambda x: x, 1) for _ in range(100)) and passing() is None)
    assert lib.fire(0, 1) == 2 and isinstance(lib.state_of(0), Thing)


def test_a_released_callback_traps(lib: Library) -> None:
    thing = Thing()
    lib.set_handler(0, thing.double, None)
    assert lib.fire(0, 2) == 4
    stockade.release(lib, thing.double)
    with pytest.raises(stockade.Trap):
        lib.fire(0, 2)


def test_a_snapshot_keeps_its_callbacks(lib: Library) -> None:
    lib.set_handler(0, lambda x: -x, None)
    stockade.snapshot(lib)
    lib.set_handler(0, None, None)
    assert sum(lib.twice(lambda x: x, 1) for _ in range(200)) == 200
    stockade.reset(lib)
    assert lib.fire(0, 2) == -2


def test_a_cycle_through_the_guest_is_collected() -> None:
    owner = Thing()
    library = vars(owner)["library"] = stockade.load(GUESTS / "geometry.c")
    vars(owner)["pointer"] = library.origin
    library.set_handler(0, owner.double, owner)
    gone = weakref.ref(owner)
    del owner, library
    gc.collect()
    assert gone() is None


def test_imports_serve_constructors_and_destructors(tmp_path: Path) -> None:
    source = """
        void note(const char *text);
        __attribute__((constructor)) static void start(void) { note("start"); }
        __attribute__((destructor)) static void finish(void) { note("finish"); }
    """
    notes: list[str] = []
    library = load_source(tmp_path, source, imports={"note": notes.append})
    stockade.reset(library)
    del library
    assert notes == ["start", "start", "finish"]
    with pytest.raises(TypeError, match="imports `note`"):
        load_source(tmp_path, source)


def test_the_guest_reaches_only_what_a_handle_lists(tmp_path: Path) -> None:
    source = """
        #include <graalvm/llvm/polyglot.h>
        int read_member(void *object, const char *name) {
            return polyglot_as_i32(polyglot_get_member(object, name));
        }
        void write_member(void *object, const char *name, int value) {
            polyglot_put_member(object, name, value);
        }
        int invoke(void *object) { return polyglot_as_i32(polyglot_invoke(object, "double", 4)); }
        int last(void) {
            void *list = polyglot_import("list");
            return polyglot_as_i32(polyglot_get_array_element(list, polyglot_get_array_size(list) - 1));
        }
    """
    library = load_source(tmp_path, source, polyglot={"list": stockade.Handle([1, 5], elements=True)})
    value = SimpleNamespace(size=1, level=2, secret=3, double=Thing().double)
    handle = stockade.Handle(value, readable=["size"], writable=["level"], methods=["double"])
    library.write_member(handle, "level", 9)
    assert (library.read_member(handle, "size"), value.level, library.invoke(handle), library.last()) == (
        1,
        9,
        8,
        5,
    )
    for function, arguments in [
        (library.read_member, (handle, "secret")),
        (library.read_member, (value, "size")),
        (library.write_member, (handle, "size", 2)),
    ]:
        with pytest.raises((stockade.Error, TypeError), match=str(arguments[1])):
            function(*arguments)
        stockade.reset(library)
