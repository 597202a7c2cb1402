"""Telling whether a plug-in's code has changed, so that a study never mixes two versions of it."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path


def digest(modules: frozenset[str]) -> str:
    """Hash plug-ins' packages, and the user's own modules that they import. None give ""."""
    waiting = sorted({name.partition(".")[0] for name in modules} - {"dishloop"})
    if not waiting:
        return ""
    seen, hashed = {*waiting, "dishloop", *sys.stdlib_module_names}, hashlib.sha256()
    for name in waiting:
        for file in _files(name):
            code = file.read_bytes()
            hashed.update(hashlib.sha256(code).digest())
            imported = set(_imports(code)) - seen if file.suffix == ".py" else set()
            seen |= imported
            waiting += sorted(filter(_is_users_own, imported))
    return hashed.hexdigest()[:12]


def _places(name: str) -> list[Path]:
    spec = None if name == "__main__" else find_spec(name)
    if spec is None:
        return []
    return [
        Path(place) for place in spec.submodule_search_locations or [spec.origin or ""] if place
    ]


def _files(name: str) -> list[Path]:
    """List a module's file, or all of a package's, since data such as weights count too."""
    found = (file for place in _places(name) for file in (place, *sorted(place.rglob("[!.]*"))))
    return [file for file in found if file.is_file() and "__pycache__" not in file.parts]


def _is_users_own(name: str) -> bool:
    """Installed libraries are left out: hashing one such as PyTorch would take a minute."""
    installed = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
    return not any(
        "site-packages" in place.parts or any(map(place.is_relative_to, installed))
        for place in _places(name)
    )


def _imports(code: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(code)
    except SyntaxError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
