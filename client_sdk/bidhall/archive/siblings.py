"""Finding the files beside a single Python file that it needs, and that its archive would lack."""

import ast
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

from bidhall.archive.errors import ArchiveError


def check_sibling_files(path: Path, source: bytes) -> dict[str, str]:
    """Return a hint for each sibling of `path` that `source` may use: a conditional import or a file name.

    Raises `ArchiveError` if `source` imports a sibling unconditionally, since it could not even load.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}  # the validation game reports it, with the traceback
    if required := _find_imported_siblings(path, module.body):
        raise ArchiveError(
            f"{path.name} imports {', '.join(required)} from its directory, but a file is submitted alone; "
            "put the files in one directory, name the agent's file agent.py, and submit that directory"
        )
    literals = {
        node.value.replace("\\", "/").removeprefix("./").partition("/")[0]
        for node in ast.walk(module)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    named = [sibling.name for sibling in path.parent.iterdir() if sibling.name in literals - {path.name}]
    hint = f"{path.name} refers to it; submit the directory to include it"
    return dict.fromkeys([*_find_imported_siblings(path, ast.walk(module)), *named], hint)


def _find_imported_siblings(path: Path, nodes: Iterable[ast.AST]) -> list[str]:
    module_names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            module_names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module_names.update([node.module] if node.module else (alias.name for alias in node.names))
    top_names = {name.partition(".")[0] for name in module_names}
    siblings = []
    for name in sorted(top_names - sys.stdlib_module_names - {"bidhall", path.stem}):
        if path.with_name(f"{name}.py").is_file():
            siblings.append(f"{name}.py")
        elif any(path.with_name(name).glob("*.py")):
            siblings.append(f"{name}/")
    return siblings
