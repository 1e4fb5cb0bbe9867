"""Reads the #include lines of C and C++ files."""

import re
from functools import cache
from pathlib import Path

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]')


@cache
def includes_of(file: Path, folders: tuple[Path, ...]) -> list[tuple[int, Path]]:
    """The line of each #include, and the file that it names, if that is beside `file` or under one
    of `folders`. An #include counts whatever #if stands around it."""
    found = []
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if include := _INCLUDE.match(line):
            candidates = (folder / include[1] for folder in (file.parent, *folders))
            if header := next(filter(Path.is_file, candidates), None):
                found.append((number, header.resolve()))
    return found


def with_all_includes(file: Path, folders: tuple[Path, ...]) -> set[Path]:
    """`file`, and all that it includes, directly or not."""
    seen, pending = {file}, [file]
    while pending:
        headers = {header for _, header in includes_of(pending.pop(), folders)} - seen
        seen |= headers
        pending += headers
    return seen
