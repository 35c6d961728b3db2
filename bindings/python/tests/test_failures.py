import pickle
import signal
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

import stockade
from stockade import Library
from support import run_python, wait_until


def test_a_trap_names_the_function_and_needs_a_reset(lib: Library) -> None:
    parse = lib.parse
    lib.next()
    with pytest.raises(stockade.Trap, match="in parse") as caught:
        parse(None)
    trap = pickle.loads(pickle.dumps(caught.value))
    assert (trap.backtrace[0], trap.status, str(trap)) == ("parse", 139, str(caught.value))
    for _ in range(2):
        with pytest.raises(stockade.Stopped, match=r"stockade\.reset"):
            parse("1")
    with ThreadPoolExecutor() as pool, pytest.raises(stockade.Stopped):
        pool.submit(parse, "1").result()
    assert lib.counter == 8
    stockade.reset(lib)
    assert (parse("1"), lib.counter) == (1, 7)


def test_a_trap_has_its_crash_report(busy: Library) -> None:
    busy.count_on_this_thread()
    with pytest.raises(stockade.Trap) as caught:
        busy.call(busy.crash)
    report = pickle.loads(pickle.dumps(caught.value)).report
    thread = report["threads"][0]
    assert thread["backtrace"][0]["function"] == "crash"
    assert (thread["thread_locals"][0]["name"], report["fault"]["address"]) == ("own_calls", 0)
    assert "busy.c:14" in str(report) and "busy.c:14" in "".join(traceback.format_exception(caught.value))


def test_exit(busy: Library) -> None:
    with pytest.raises(stockade.Exited) as caught:
        busy.quit(3)
    assert caught.value.status == 3


@pytest.mark.parametrize("function", ["spin", "doze", "sleep_for"])
def test_timeout(busy: Library, function: str) -> None:
    stockade.set_timeout(busy, 0.05)
    with pytest.raises(stockade.Timeout) as caught:
        busy[function](100)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), TimeoutError)
    stockade.reset(busy)
    assert busy.count() == 1


@pytest.mark.parametrize("action", [stockade.cancel, stockade.reset, stockade.close])
def test_another_thread_can_end_a_call(busy: Library, action: object) -> None:
    assert callable(action)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(busy.spin, 1)
        wait_until(lambda: busy.entered)
        action(busy)
        assert isinstance(call.exception(), stockade.Cancelled)


def signal_once_entered(busy: Library, number: int) -> threading.Thread:
    def send() -> None:
        wait_until(lambda: busy.entered)
        signal.raise_signal(number)

    thread = threading.Thread(target=send)
    thread.start()
    return thread


@pytest.mark.parametrize("function", ["spin", "sleep_for"])
@pytest.mark.parametrize("quick_calls", [0, 10])
def test_ctrl_c_stops_the_guest(busy: Library, function: str, quick_calls: int) -> None:
    for _ in range(quick_calls):
        getattr(busy, function)(0)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = signal_once_entered(busy, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        getattr(busy, function)(100)
    thread.join()
    signal.signal(signal.SIGINT, previous)
    stockade.reset(busy)
    assert busy.count() == 1


def test_a_signal_handler_that_returns_leaves_the_guest_running(busy: Library) -> None:
    previous = signal.signal(signal.SIGUSR1, lambda *_: setattr(busy, "released", 1))
    thread = signal_once_entered(busy, signal.SIGUSR1)
    assert busy.spin(1) == 1
    thread.join()
    signal.signal(signal.SIGUSR1, previous)


@pytest.mark.parametrize("before", ["", "faulthandler.enable()"])
def test_faulthandler_sees_the_faults_of_the_host_and_no_others(before: str) -> None:
    result = run_python(f"""
        import ctypes, faulthandler, resource, subprocess, sys, stockade
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        {before}
        lib = stockade.load("busy.c")
        for change in faulthandler.enable, faulthandler.disable, faulthandler.enable:
            change()
            subprocess.run("true")
            for fail in lib.crash, lambda: lib.divide(1, 0):
                try:
                    fail()
                except stockade.Trap as trap:
                    print(trap.status, file=sys.stderr)
                stockade.reset(lib)
        ctypes.string_at(0)
    """)
    assert result.stderr.startswith("139\n136\n" * 3 + "Fatal Python error: Segmentation fault")
    assert result.returncode == -signal.SIGSEGV


def test_the_interpreter_exits_during_calls() -> None:
    result = run_python("""
        import threading, time, stockade
        lib = stockade.load("busy.c")
        def call_back_for_ever():
            while True:
                lib.call(lambda: time.sleep(0.001) or 0)
        for target in lambda: lib.spin(1), call_back_for_ever:
            threading.Thread(target=target, daemon=True).start()
        while not lib.entered:
            time.sleep(0.001)
    """)
    assert (result.returncode, result.stderr) == (0, "")
