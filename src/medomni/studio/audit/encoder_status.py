"""Which families have an encoder, and how many templates wait for those that have none."""

from collections import Counter
from pathlib import Path
from typing import Annotated, ClassVar

import typer

from medomni.core.errors import unknown
from medomni.core.workspace import Workspace
from medomni.perception.api import encoder_status, list_encoders
from medomni.studio.build.cohorts.definition import list_tasks
from medomni.studio.build.relevance import EVENT_FAMILIES
from medomni.studio.tools import Findings, ToolKind


class EncoderStatus:
    """Show which families have a working encoder, which need set-up, and which are planned."""

    kind: ClassVar[ToolKind] = "review"
    example: ClassVar[str] = ""

    def run(
        self,
        workspace: Workspace,
        subject: Annotated[
            str, typer.Argument(metavar="DATASET", help="Only the families of this dataset's tasks.")
        ] = "",
        out: Path | None = None,
    ) -> Findings:
        templates = {task.template.template_id: task.template for task in list_tasks(workspace)}.values()
        if subject and subject not in (datasets := {template.dataset for template in templates}):
            raise unknown("dataset with tasks", subject, datasets)
        uses = Counter(
            family
            for one in templates
            if subject in ("", one.dataset)
            for family in {*one.input.families, *(EVENT_FAMILIES if one.input.patterns else ())}
        )
        families = [one for one in encoder_status(workspace).families if uses[one.id] or not subject]
        encoders = {one.id: one for one in list_encoders(workspace=workspace).encoders}
        rows = [
            {
                "family": family.id,
                "status": family.status,
                "templates": uses[family.id],
                "encoders": ", ".join(
                    f"{one.id.partition('__')[2]} ({one.reliability if one.runnable else 'needs set-up'})"
                    for one in map(encoders.__getitem__, family.encoders)
                ),
            }
            for family in families
        ]
        counts = Counter(family.status for family in families).most_common()
        steps = dict.fromkeys(encoders[name].reason for family in families for name in family.encoders)
        summary = f"Of {len(rows)} families: {', '.join(f'{n} {status}' for status, n in counts) or 'none'}."
        return Findings({"families": rows}, [summary, *filter(None, steps)])
