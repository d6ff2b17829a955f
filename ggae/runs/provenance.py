"""The code that a run used: ggae's commit, and the commit and a hash of each outside module."""

import ast
import hashlib
import inspect
import subprocess
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from hydra.utils import get_object

from ggae.runs.catalogue import CONF, is_shipped, targets_in
from ggae.runs.job import Config


def code_record(config: Config) -> dict[str, Any]:
    """The `code` of `result.json`."""
    outside = {target: _describe(target) for target in targets_in(config) if not is_shipped(target)}
    is_checkout = (CONF.parent / ".git").exists()
    return {"commit": _commit(CONF) if is_checkout else None, "outside": outside}


def changed_code(stored: Mapping[str, Any], present: Mapping[str, Any]) -> set[str]:
    """The targets whose hash differs between two records."""
    return {
        target
        for target, now in present["outside"].items()
        if now["sha256"] not in (None, stored.get("outside", {}).get(target, now)["sha256"])
    }


def _describe(target: str) -> dict[str, str | None]:
    try:
        return describe_loaded(target, get_object(target))
    except (ImportError, SyntaxError):  # a job that fails for this reason still gets its result
        return {"sha256": None, "commit": None}


@cache
def describe_loaded(target: str, found: Any) -> dict[str, str | None]:
    """Once for each object: a later edit of its file does not change the code that runs."""
    digest = hashlib.sha256()
    module = sys.modules.get(target.rpartition(".")[0]) or inspect.getmodule(found)
    if module is None or (file := _file(module)) is None:  # defined in a notebook
        for member in vars(found).values() if inspect.isclass(found) else [found]:
            function = getattr(member, "__func__", member)
            if code := getattr(function, "__code__", None):
                digest.update(_instructions(code).encode())
        return {"sha256": digest.hexdigest(), "commit": None}
    sources = {module.__name__: file}
    if "site-packages" not in file.parts:
        _add_own_imports(module, sources)
    for name in sorted(sources):
        digest.update(sources[name].read_bytes())
    return {"sha256": digest.hexdigest(), "commit": _commit(file.parent)}


def _instructions(code: CodeType) -> str:
    """Without addresses, line numbers and the order of sets, which differ between sessions."""
    constants = [
        _instructions(value) if isinstance(value, CodeType) else repr(value)
        for constant in code.co_consts
        for value in (sorted(constant, key=repr) if isinstance(constant, frozenset) else [constant])
    ]
    return repr([code.co_code, code.co_names, constants])


def _add_own_imports(module: ModuleType, sources: dict[str, Path]) -> None:
    """Follow a module's imports through the user's own files: not ours, and no library's."""
    for name in _imported_names(module, sources[module.__name__]):
        other = sys.modules.get(name)
        if other and name not in sources and (file := _file(other)):
            is_library = name.partition(".")[0] in {"ggae", *sys.stdlib_module_names}
            if not is_library and "site-packages" not in file.parts:
                sources[other.__name__] = file
                _add_own_imports(other, sources)


def _imported_names(module: ModuleType, file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _file(module: ModuleType) -> Path | None:
    path = Path(getattr(module, "__file__", None) or "")
    return path if path.suffix == ".py" and path.is_file() else None


@cache
def _commit(folder: Path) -> str | None:
    try:
        command = ["git", "-C", str(folder), "rev-parse", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
