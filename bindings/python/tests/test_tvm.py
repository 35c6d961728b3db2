import pickle
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import tvm_ffi
from tvm_ffi import libinfo

import stockade
import stockade.tvm
from stockade import Library
from support import GUESTS, REPOSITORY

tvm_ffi.register_global_func("tests.total", lambda tensor: float(np.from_dlpack(tensor).sum()))


@pytest.fixture
def kernels() -> Iterator[Library]:
    with stockade.tvm.load(GUESTS / "kernels.c", grant=["tests.total"]) as library:
        yield library


def test_one_kernel_does_the_same_natively_and_in_the_sandbox(kernels: Library, tmp_path: Path) -> None:
    clang, includes = REPOSITORY / "target/lib/stockade/llvm/bin/clang", libinfo.include_paths()
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", *(f"-isystem{folder}" for folder in includes)]
    subprocess.run(
        [clang, *flags, GUESTS / "kernels.c", libinfo.find_libtvm_ffi(), "-o", tmp_path / "k.so"], check=True
    )
    for module in (tvm_ffi.load_module(tmp_path / "k.so"), kernels):
        for wrap in (lambda array: array, tvm_ffi.from_dlpack):
            x, y = np.arange(6, dtype="float32").reshape(2, 3), np.zeros((2, 3), "float32")
            module.add_one(wrap(x), wrap(y))
            assert (y == x + 1).all()
        for value in (None, True, -(2**63), 0.5, "short", "a string that needs an object", b"by\0tes"):
            assert module.echo(value) == value
        assert module.forward(lambda a, b: a + b, 1, 2) == 3
        with pytest.raises(ValueError, match="add_one takes two tensors"):
            module.add_one(1)


def test_exports_become_global_functions(kernels: Library) -> None:
    assert "safe.add_one" in stockade.tvm.register(kernels, "safe.", override=True)
    add_one, y = tvm_ffi.get_global_func("safe.add_one"), stockade.array(kernels, 3, "float32")
    add_one(np.ones(3, "float32"), y)
    assert y.tolist() == [2, 2, 2]
    assert tvm_ffi.get_global_func("safe.forward")(tvm_ffi.convert(str.upper), "loud") == "LOUD"
    with pytest.raises(ValueError, match="two tensors"):
        add_one()
    with pytest.raises(stockade.Trap, match="overrun"):
        tvm_ffi.get_global_func("safe.overrun")(y)


def test_the_guest_calls_only_what_is_granted(kernels: Library) -> None:
    for library in (kernels, pickle.loads(pickle.dumps(kernels))):
        assert library.forward("tests.total", np.ones((2, 2))) == 4
        with pytest.raises(KeyError, match=r"ffi\.Array"):
            library.forward("ffi.Array")


def test_an_error_of_the_host_passes_through_and_stops_nothing(kernels: Library) -> None:
    raised = OSError("mine")

    def fail() -> None:
        raise raised

    with pytest.raises(OSError) as caught:
        kernels.forward(fail)
    assert caught.value is raised and kernels.forward(kernels.echo, 1) == 1


def test_tensors_come_back_as_arrays(kernels: Library) -> None:
    given = np.arange(6, dtype="uint8").reshape(2, 3).T
    assert kernels.forward(lambda tensor: tensor * 2, given).tolist() == (given * 2).tolist()


def test_cxx_kernels() -> None:
    kernels = stockade.tvm.load(GUESTS / "kernels.cpp", optimise=0)
    assert kernels.negated(np.ones((1, 2), "float32")).tolist() == [[-1, -1]]
    assert kernels.greet("hello, ", lambda: "world") == "hello, world"
    with pytest.raises(ValueError, match="cannot negate int16"):
        kernels.negated(np.ones(1, "int16"))
    with pytest.raises(TypeError, match=r"Expected `ffi\.Function` but got `int`"):
        kernels.greet("hello", 1)
