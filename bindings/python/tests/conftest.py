import os
from collections.abc import Iterator

import pytest

import stockade
from support import GUESTS, REPOSITORY

# Tests leave the user's own cache alone.
os.environ.setdefault("STOCKADE_CACHE", str(REPOSITORY / "target/test-cache"))


@pytest.fixture
def lib() -> Iterator[stockade.Library]:
    with stockade.load(GUESTS / "geometry.c") as library:
        yield library


@pytest.fixture
def busy() -> Iterator[stockade.Library]:
    with stockade.load(GUESTS / "busy.c", timeout=60) as library:
        yield library
