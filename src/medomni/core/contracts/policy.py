"""The dataset policy: what a dataset's licence allows."""

from typing import Literal

from pydantic import Field

from medomni.core.contracts.base import Contract, Format

Verdict = Literal["allow", "conditional", "deny"]
Route = Literal["local", "cloud"]


class License(Contract):
    id: str
    url: str | None = None


class Routes(Contract):
    local: Verdict = "allow"
    cloud: Verdict = "deny"


class Publishing(Contract):
    aggregate_scores: Verdict = "conditional"
    id_lists: Verdict = "deny"
    labels: Verdict = "deny"
    per_record_derived: Verdict = "deny"
    samples: Verdict = "deny"


class Use(Contract):
    commercial: bool = False
    restriction: str | None = None


class DatasetPolicy(Contract):
    """What a policy leaves out stays on the machine; only scores can leave, with --accept-conditions."""

    access: Literal["open", "credentialed", "unknown"] = "unknown"
    license: License | None = None
    routes: Routes = Field(default_factory=Routes)
    route_conditions: dict[Route, tuple[str, ...]] = Field(default_factory=dict)
    publish: Publishing = Field(default_factory=Publishing)
    use: Use = Field(default_factory=Use)
    attribution: str | None = None
    sources: tuple[str, ...] = ()

    def verdict(self, route: Route) -> Verdict:
        return self.routes.cloud if route == "cloud" else self.routes.local


FORMATS = (Format("dataset-policy", DatasetPolicy, ("datasets/*/policies/*.yaml",)),)
