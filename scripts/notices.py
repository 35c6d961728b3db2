"""Prints the third-party notices of a package.

Usage: notices.py SYSROOT_LICENCES CRATE...
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LICENCE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice|unlicense", re.IGNORECASE)

INTRODUCTION = """\
Stockade includes the third-party software below. Each text follows the parts that it covers.

The sysroot's libraries, parts of which are linked into each image, are musl, mimalloc, libc++,
libc++abi, and Zig's compiler-rt (MIT licence, copyright Zig contributors). Its headers also come, as
source and with their own notices, from the GNU C Library (LGPL-2.1-or-later) and from Linux
(GPL-2.0 WITH Linux-syscall-note). The executables include Rust's standard library (MIT OR Apache-2.0,
copyright The Rust Project Developers). LLVM itself is not included.
"""


def main() -> None:
    sysroot_licences, *crates = sys.argv[1:]
    parts: defaultdict[str, list[str]] = defaultdict(list)
    for path in sorted(Path(sysroot_licences).iterdir()):
        parts[read(path)].append(path.name)
    for title, text in crate_licences(crates):
        parts[text].append(title)
    sections = ("\n".join(["=" * 100, *titles, "-" * 100, text, ""]) for text, titles in parts.items())
    sys.stdout.buffer.write("\n".join([INTRODUCTION, *sections]).encode())


def crate_licences(crates: list[str]) -> Iterator[tuple[str, str]]:
    """A title and a text for each licence of each registry crate that is linked into `crates`."""
    selection = [f"--package={crate}" for crate in crates]
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", *selection)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(
        cargo("metadata", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu")
    )
    for package in metadata["packages"]:
        if package["source"] and (package["name"], f"v{package['version']}") in linked:
            title = f"{package['name']} {package['version']} ({package['license']})"
            folder = Path(package["manifest_path"]).parent
            files = [
                path for path in sorted(folder.iterdir()) if LICENCE_FILE.match(path.name) and path.is_file()
            ]
            if not files:
                authors = ", ".join(package["authors"]) or "its authors"
                yield title, f"Copyright {authors}. The licence is at {package['repository']}."
            for path in files:
                yield title, read(path)


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, encoding="utf-8")


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()


if __name__ == "__main__":
    main()
