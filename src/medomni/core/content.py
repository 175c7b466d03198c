"""Finds content, which has one layout in the package, in plug-ins and in the workspace."""

from collections.abc import Callable
from pathlib import Path

from medomni.core import plugins
from medomni.core.errors import MedOmniError, unknown
from medomni.core.workspace import Workspace

SHIPPED = Path(__file__).parents[1] / "content"


def content_roots(workspace: Workspace) -> list[Path]:
    """A plug-in registers, in `medomni.content`, the package that is its content folder."""
    packages = plugins.load_all("content").values()
    return [
        SHIPPED,
        *(Path(folder) for package in packages for folder in package.__path__),
        workspace.content,
    ]


def list_content(workspace: Workspace, pattern: str, name_of: Callable[[Path], str]) -> dict[str, list[Path]]:
    """The files that match a glob pattern in any content folder, by name."""
    found: dict[str, list[Path]] = {}
    for root in content_roots(workspace):
        for path in sorted(root.glob(pattern)):
            found.setdefault(name_of(path), []).append(path)
    return found


def find_content(
    workspace: Workspace, kind: str, name: str, pattern: str, name_of: Callable[[Path], str]
) -> Path:
    """The one file of that name. Two are an error: a result must never depend on which was picked."""
    found = list_content(workspace, pattern, name_of)
    if name not in found:
        raise unknown(kind, name, found)
    first, *others = found[name]
    if others:
        raise MedOmniError(f"Both {first} and {others[0]} define the {kind} {name!r}. Rename one.")
    return first
