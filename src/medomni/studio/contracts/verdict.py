"""A person's verdict in the audit."""

import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from medomni import __version__
from medomni.core.auditing import Asset, Dimension
from medomni.core.contracts.base import Contract, Format
from medomni.core.contracts.built_task import ConfigHash
from medomni.studio.contracts.proposal import Person


class AuditVerdict(Contract):
    """verdicts/<name>.yaml"""

    release: str = __version__
    asset: Asset
    item: str
    dimension: Dimension
    verdict: Literal["accept", "reject"]
    by: Person
    date: datetime.date
    note: str = ""
    config_hash: ConfigHash = Field(description="The verdict lapses when the item's hash is another.")

    @model_validator(mode="after")
    def _rejection_says_why(self) -> Self:
        if self.verdict == "reject" and not self.note.strip():
            raise ValueError("a rejection needs a note that says why.")
        return self


FORMATS = (Format("audit-verdict", AuditVerdict, ("verdicts/*.yaml",)),)
