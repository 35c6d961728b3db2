import subprocess
import sys
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import stockade

GUESTS = Path(__file__).parent / "guests"
REPOSITORY = Path(__file__).parents[3]
COMMAND = Path(stockade._native.__file__).resolve().with_name("stockade")


def load_source(folder: Path, source: str, name: str = "guest.c", **options: Any) -> stockade.Library:
    (folder / name).write_text(textwrap.dedent(source))
    return stockade.load(folder / name, **options)


def run_python(source: str, folder: Path = GUESTS) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=100, check=False)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)
