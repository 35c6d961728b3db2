import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stockade
from stockade import Library, _workers
from support import COMMAND, GUESTS, REPOSITORY, run_python


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_runs_functions_as_they_are(lib: Library, method: str) -> None:
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.starmap(lib.scale, [((1, 2), 2)]) == [{"x": 2, "y": 4}]
        with pytest.raises(stockade.Trap, match="in parse"):
            pool.apply(lib.parse, (None,))
        assert pool.map(lib.parse, "123") == [1, 2, 3]


def test_a_forked_child_has_its_own_copy_with_traps_deadlines_and_threads() -> None:
    result = run_python("""
        import os, signal, stockade, warnings
        warnings.simplefilter("ignore")
        lib = stockade.load("busy.c", timeout=60)
        lib.count()
        if os.fork() == 0:
            signal.signal(signal.SIGALRM, lambda *_: setattr(lib, "released", 1))
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            print(lib.count(), lib.spin(1))
            stockade.set_timeout(lib, 0.2)
            for fail in lib.crash, lambda: lib.spin(2):
                try:
                    fail()
                except stockade.Trap as trap:
                    print(trap.status)
                stockade.reset(lib)
        else:
            os.wait()
            print(lib.count())
    """)
    assert (result.stdout.split(), result.stderr) == (["2", "1", "139", "124", "2"], "")


def test_each_thread_of_a_worker_has_an_isolate_of_one_module(lib: Library) -> None:
    pickled, barrier = pickle.dumps(lib.next), threading.Barrier(2)

    def task(_: int) -> tuple[int, int, int]:
        barrier.wait()
        module = pickle.loads(pickle.dumps(lib)).__parts__.module
        return pickle.loads(pickled)(), pickle.loads(pickled)(), id(module)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(task, range(2))
    assert first == second and first[:2] == (8, 9)


def test_an_unpickled_library_works_like_any_other(lib: Library) -> None:
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(lib))))
    copy.counter = 1
    assert (copy.next(), copy.MAX_SIDES, stockade.new(copy, "int", 5)[0], lib.counter) == (2, 12, 5, 7)
    with pytest.raises(TypeError):
        copy.next(1)
    assert copy.counter == 2
    with pytest.raises(stockade.Trap):
        copy.parse(None)
    assert copy.counter == 7 and "add" in dir(copy)


def test_a_worker_rebuilds_an_image_that_its_processor_cannot_run(lib: Library, tmp_path: Path) -> None:
    image = tmp_path / "foreign.stk"
    processor = "sapphirerapids" if "sse4a" in Path("/proc/cpuinfo").read_text() else "znver2"
    subprocess.run(
        [COMMAND, "build", "--library", "--cpu", processor, GUESTS / "geometry.c", "-o", image], check=True
    )
    assert subprocess.run([COMMAND, "call", image, "add", "1", "2"], capture_output=True).returncode == 125
    recipe = pickle.loads(pickle.dumps(lib.__parts__.recipe))
    recipe.image, recipe.measurement = image.read_bytes(), "foreign"
    assert _workers.function_of(recipe, "scale")((1, 2), 2) == {"x": 2, "y": 4}


def test_the_dask_example_has_one_trap() -> None:
    example = REPOSITORY / "examples/python/parse_with_dask.py"
    result = subprocess.run(
        [sys.executable, example], capture_output=True, text=True, timeout=100, check=True
    )
    summary, failure = result.stdout.splitlines()
    assert summary == "99 files hold 4937 records"
    assert failure.startswith("013.rec: ") and "count_records" in failure
