import html
import json
from pathlib import Path

import pytest

import stockade
from stockade import Library
from support import run_python


def triple(x: int) -> int:
    return 3 * x


def calls(profile: stockade.Profile) -> dict[str, int]:
    return {row["name"]: row["calls"] for row in profile.crossings}


def test_rows_are_named_for_both_sides(lib: Library, tmp_path: Path) -> None:
    with stockade.profile() as profile:
        lib.add(1, 2)
        assert calls(profile.reset()) == {"add": 1}
        for _ in range(300):
            lib.twice(triple, 1)
    lib.twice(triple, 1)
    assert calls(profile) == {"twice": 300, "triple": 600}
    assert "triple" in str(profile)
    profile.save(tmp_path / "page.html")
    assert html.escape((tmp_path / "page.html").read_text()) in profile._repr_html_()
    with pytest.raises(stockade.Error, match="stopped"):
        profile.reset()


def test_an_unchanged_program_is_profiled(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("STOCKADE_PROFILE", str(tmp_path / "profile.json"))
    assert run_python("import stockade; stockade.load('geometry.c').twice(abs, 1)").stderr == ""
    rows = json.loads((tmp_path / "profile.json").read_text())["crossings"]
    assert {("twice", 1), ("abs", 2)} <= {(row["name"], row["calls"]) for row in rows}
