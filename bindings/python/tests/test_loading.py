import io
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stockade
from support import COMMAND, GUESTS, load_source, wait_until


def test_several_files_with_flags(tmp_path: Path) -> None:
    folder = tmp_path / "my héaders"
    folder.mkdir()
    (folder / "base.h").write_text("#define BASE 100\n")
    (tmp_path / "a.c").write_text('#include "base.h"\nint b(void); int a(void) { return BASE + TENS + b(); }')
    (tmp_path / "b.c").write_text("int b(void) { return ONES; } int main(void) { return 0; }")
    lib = stockade.load(tmp_path.glob("*.c"), include=folder, define={"TENS": 20}, flags="-DONES=3 -std=c17")
    assert lib.a() == 123


def test_an_image_and_its_measurement(tmp_path: Path) -> None:
    image = tmp_path / "geometry.stk"
    subprocess.run([COMMAND, "build", "--library", GUESTS / "geometry.c", "-o", image], check=True)
    measurement = stockade.measurement(stockade.load(image))
    assert stockade.load(image, measurement=measurement).add(1, 2) == 3
    with pytest.raises(stockade.LoadError, match=measurement):
        stockade.load(image, measurement="0" * 64)


def test_bad_input_says_why(tmp_path: Path) -> None:
    with pytest.raises(stockade.CompileError, match=r"missing\.c"):
        stockade.load("missing.c")
    with pytest.raises(stockade.CompileError, match="undeclared"):
        load_source(tmp_path, "int f(void) { return x; }")
    with pytest.raises(stockade.GrantError, match="nowhere"):
        stockade.load(GUESTS / "busy.c", dirs=tmp_path / "nowhere")
    with pytest.raises(ValueError, match="timeout"):
        stockade.load(GUESTS / "busy.c", timeout=-1)


def test_the_guest_has_only_its_grants(tmp_path: Path, busy: stockade.Library) -> None:
    (tmp_path / "a").write_text("A")
    assert (busy.first_byte(tmp_path / "a"), busy.variable("PATH")) == (-1, None)
    lib = stockade.load(
        GUESTS / "busy.c", read_only_dirs=[tmp_path], files={"/b": "B"}, env={"NAME": "value"}
    )
    assert (lib.first_byte(tmp_path / "a"), lib.first_byte("/b"), lib.variable("NAME")) == (65, 66, "value")


def test_a_native_grant(tmp_path: Path) -> None:
    source = "int gnu_dev_major(unsigned long); int major_of(unsigned long x) { return gnu_dev_major(x); }"
    lib = load_source(tmp_path, source, allow_native="libc.so.6:int gnu_dev_major(unsigned long)")
    assert lib.major_of(0x0801) == 8


def test_a_memory_limit() -> None:
    lib = stockade.load(GUESTS / "busy.c", max_memory=16 << 20)
    assert lib.allocate(10 << 20) is not None
    assert lib.allocate(10 << 20) is None


def test_streams(capfd: pytest.CaptureFixture[str]) -> None:
    text, binary = io.StringIO(), io.BytesIO()
    stockade.load(GUESTS / "busy.c", stdin="é" * 5000, stdout=text).echo()
    stockade.load(GUESTS / "busy.c", stdin=io.BytesIO(b"\xff"), stdout=binary).echo()
    stockade.load(GUESTS / "busy.c", stdin=b"own").echo()
    assert (text.getvalue(), binary.getvalue(), capfd.readouterr().out) == ("é" * 5000, b"\xff", "own")


def test_the_exception_of_a_stream_ends_the_call() -> None:
    output = io.BytesIO()
    lib = stockade.load(GUESTS / "busy.c", stdin="text", stdout=output)
    output.close()
    with pytest.raises(ValueError, match="closed file"):
        lib.echo()


def test_checked_mode(tmp_path: Path) -> None:
    source = """
        #include <stdlib.h>
        int peek(int index) { volatile char *block = calloc(13, 1); return block[index]; }
    """
    assert load_source(tmp_path, source).peek(13) is not None
    checked = load_source(tmp_path, source, checked=True)
    assert checked.peek(12) == 0
    with pytest.raises(stockade.Trap, match="13 bytes"):
        checked.peek(13)


def test_a_closed_library_says_so(lib: stockade.Library) -> None:
    add = lib.add
    stockade.close(lib)
    with pytest.raises(stockade.Stopped, match="closed"):
        add(1, 2)


def test_a_debugger_attaches(tmp_path: Path) -> None:
    lib, socket = stockade.load(GUESTS / "geometry.c", debug=True), tmp_path / "socket"

    def debug() -> str:
        wait_until(socket.exists)
        commands = "break add\ncontinue\nprint a\ndetach\n"
        return subprocess.check_output(
            [COMMAND, "debug", "--attach", socket], input=commands, text=True, timeout=60
        )

    with ThreadPoolExecutor() as pool, lib:
        session = pool.submit(debug)
        stockade.listen_for_debugger(lib, socket, wait=True)
        assert lib.add(41, 1) == 42
        assert "= 41" in session.result()
