import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import stockade
from stockade import Library
from support import wait_until


@pytest.mark.parametrize("function", ["spin", "doze"])
def test_a_long_call_lets_other_threads_run_even_after_quick_ones(busy: Library, function: str) -> None:
    def release(level: int) -> None:
        wait_until(lambda: busy.entered == level)
        busy.released = level

    call = getattr(busy, function)
    with ThreadPoolExecutor() as pool:
        for level in (1, 2, 3):
            pool.submit(release, level)
            assert call(level) == level
            assert sum(call(0) for _ in range(1000)) == 0


def test_each_thread_has_its_thread_locals(busy: Library) -> None:
    barrier = threading.Barrier(4)

    def count(_: int) -> list[int]:
        return [busy.count_on_this_thread() for _ in range(3) if barrier.wait() >= 0]

    assert busy.count_on_this_thread() == 1
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(4))) == [[1, 2, 3]] * 4
    assert busy.count_on_this_thread() == 2


def test_live_threads_show_their_backtraces_and_thread_locals(busy: Library) -> None:
    stockade.thread_local(busy, "own_calls")[0] = 41
    assert busy.count_on_this_thread() == 42
    assert stockade.this_thread(busy)["thread_locals"][0]["offset"] == stockade.thread_local_offset(
        busy, "own_calls"
    )
    assert busy.call(lambda: "[host]" in str(stockade.this_thread(busy)))
    with ThreadPoolExecutor() as pool:
        pool.submit(busy.spin, 1)
        try:
            wait_until(lambda: any(it["backtrace"][0]["function"] == "spin" for it in stockade.threads(busy)))
        finally:
            busy.released = 1


def test_ended_threads_give_their_stacks_back(busy: Library) -> None:
    for _ in range(600):
        thread = threading.Thread(target=busy.count)
        thread.start()
        thread.join()
    stockade.snapshot(busy)
    assert busy.count() == 601


def test_a_thread_of_the_guest_calls_back(busy: Library) -> None:
    assert [busy.call_on_new_thread(busy.count_on_this_thread) for _ in range(300)] == [1] * 300
    with pytest.raises(ZeroDivisionError):
        busy.call_on_new_thread(lambda: 1 // 0)


def test_threads_convert_and_call_back_at_once(lib: Library) -> None:
    def work(seed: int) -> bool:
        text = bytearray(b"a" * 100_000)
        lib.shout(text, len(text))
        return bool(text.isupper() and lib.twice(lambda x: lib.add(x, seed), 0) == 2 * seed)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(1000)))
