"""Records and reads people's verdicts."""

from datetime import date
from pathlib import Path

from medomni.core.auditing import Asset, Dimension
from medomni.core.content import list_content
from medomni.core.contracts.reading import Document, read_yaml
from medomni.core.errors import unknown
from medomni.core.files import json_sha256
from medomni.core.workspace import Workspace
from medomni.studio.audit.items import item_hash, list_items
from medomni.studio.contracts.verdict import AuditVerdict
from medomni.studio.proposals.states import require_not_ahead
from medomni.studio.proposals.store import write_yaml


def list_verdicts(workspace: Workspace) -> list[AuditVerdict]:
    found = list_content(workspace, "verdicts/*.yaml", lambda path: path.stem)
    return [read_yaml(path, AuditVerdict) for paths in found.values() for path in paths]


def record_verdict(
    workspace: Workspace,
    asset: Asset,
    item: str,
    dimension: Dimension,
    *,
    accept: bool,
    by: str,
    day: date,
    note: str = "",
) -> Path:
    """Store a person's verdict on one cell of the audit.

    It replaces the same person's earlier verdict on that cell, and nobody else's.
    """
    if item not in (items := list_items(workspace, asset)):
        raise unknown(f"item of {asset}", item, items)
    require_not_ahead(day)
    data = {"asset": asset, "item": item, "dimension": dimension, "verdict": "accept" if accept else "reject"}
    about = {"by": by, "date": day, "note": note, "config_hash": item_hash(workspace, asset, item)}
    verdict = Document("The verdict", data | about).check(AuditVerdict)
    person = json_sha256(verdict.by.casefold().split())[:8]
    path = workspace.content / "verdicts" / f"{asset}.{item}.{dimension}.{person}.yaml"
    write_yaml(path, verdict)
    return path
