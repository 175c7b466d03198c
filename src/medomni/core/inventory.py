"""All that MedOmni and the installed plug-ins add, and whether each thing can be used."""

from dataclasses import dataclass
from pathlib import Path

from medomni.core import plugins
from medomni.core.content import clashes, named_content, plug_in_fault
from medomni.core.errors import MedOmniError
from medomni.core.workspace import Workspace


@dataclass(frozen=True)
class Addition:
    kind: str
    name: str
    package: str
    problem: MedOmniError | None


def list_additions(workspace: Workspace) -> list[Addition]:
    """Every entry point, and what is in each plug-in's content folder."""
    additions, clashing = [], clashes(workspace)
    for point in plugins.registered():
        kind, package = point.group.removeprefix(plugins.PREFIX), plugins.package_of(point)
        additions.append(Addition(kind, point.name, package, plugins.problem(point)))
        if kind == "content" and not additions[-1].problem:
            for root in map(Path, plugins.load_point(point).__path__):
                for content_kind, name, path in named_content(root):
                    fault = plug_in_fault(root, path)
                    problem = plugins.BrokenPlugin(fault) if fault else clashing.get(path)
                    additions.append(Addition(content_kind, name, package, problem))
    return additions
