"""Builds the wheel with maturin, after it has put the compiler and the sysroot in the package."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

import maturin

LIBRARIES = Path("bindings/python/stockade/lib")

build_sdist = maturin.build_sdist


def build_wheel(*arguments: Any, **options: Any) -> str:
    try:
        subprocess.run(["scripts/bundle-tools.sh", LIBRARIES / "stockade", "stockade-python"], check=True)
        return str(maturin.build_wheel(*arguments, **options))
    finally:
        shutil.rmtree(LIBRARIES, ignore_errors=True)
