import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import COMMAND, GUESTS, REPOSITORY, run_python

USER_OF_STUBS = """\
from typing import cast
import numpy, stockade, geometry
lib = cast(geometry.Library, stockade.load("geometry.c"))
total: float = lib.scale({"x": 2}, lib.RATIO).x + lib.twice(lambda x: x * 3, lib.counter) + lib.colour.BLUE
lib.sum(numpy.ones(2), lib.length("ab") + len(lib.same_shape(lib.shape()).corners))
stockade.reset(lib)
lib.add("1", 2)
lib.scale((1, 2), 2).z
lib.ad(1, 2)
"""


@pytest.mark.parametrize("path", ["README.md", "docs/python.md"])
def test_the_examples_of_the_manual_run(tmp_path: Path, path: str) -> None:
    page = (REPOSITORY / path).read_text()
    for source, name in re.findall(r"```c\n(// (\S+)\n.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(source)
    result = run_python("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "in parse" in result.stdout


def test_the_stubs_of_a_guest_catch_mistakes(tmp_path: Path) -> None:
    subprocess.run([COMMAND, "bindgen", GUESTS / "geometry.c", "-o", tmp_path / "geometry.pyi"], check=True)
    (tmp_path / "user.py").write_text(USER_OF_STUBS)
    command = [sys.executable, "-m", "mypy", *map(str, tmp_path.iterdir())]
    report = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False).stdout
    assert re.findall(r"(\w+\.pyi?:\d+): error", report) == ["user.py:7", "user.py:8", "user.py:9"]


def test_the_stubs_agree_with_the_native_module() -> None:
    command = [sys.executable, "-m", "mypy.stubtest", "--concise", "stockade._native"]
    command += ["--mypy-config-file", "pyproject.toml"]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (0, "")
