"""The dataset policy: what a dataset's licence allows."""

from typing import Literal, TypeVar, get_args

from pydantic import Field

from medomni.core.contracts.base import Contract, Format

# Both run from the most free to the most strict.
Verdict = Literal["allow", "conditional", "deny"]
Access = Literal["open", "credentialed", "unknown"]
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

    access: Access = "unknown"
    license: License | None = None
    routes: Routes = Field(default_factory=Routes)
    route_conditions: dict[Route, tuple[str, ...]] = Field(default_factory=dict)
    publish: Publishing = Field(default_factory=Publishing)
    use: Use = Field(default_factory=Use)
    attribution: str | None = None
    sources: tuple[str, ...] = ()

    def verdict(self, route: Route) -> Verdict:
        return self.routes.cloud if route == "cloud" else self.routes.local

    def stricter(self, other: "DatasetPolicy") -> "DatasetPolicy":
        """What both allow, under the conditions of both. The licence and credit are first `other`'s."""
        conditions = {
            route: _joined(self.route_conditions.get(route, ()), other.route_conditions.get(route, ()))
            for route in self.route_conditions | other.route_conditions
        }
        restrictions = _joined(*((use.restriction,) for use in (self.use, other.use) if use.restriction))
        return DatasetPolicy(
            access=max(self.access, other.access, key=get_args(Access).index),
            license=other.license or self.license,
            routes=_stricter_verdicts(self.routes, other.routes),
            route_conditions=conditions,
            publish=_stricter_verdicts(self.publish, other.publish),
            use=Use(
                commercial=self.use.commercial and other.use.commercial,
                restriction=" ".join(restrictions) or None,
            ),
            attribution=other.attribution or self.attribution,
            sources=_joined(self.sources, other.sources),
        )


_Verdicts = TypeVar("_Verdicts", Routes, Publishing)


def _stricter_verdicts(one: _Verdicts, other: _Verdicts) -> _Verdicts:
    strictness = get_args(Verdict).index
    return type(one)(**{name: max(word, getattr(other, name), key=strictness) for name, word in one})


def _joined(*lists: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for items in lists for item in items))


FORMATS = (Format("dataset-policy", DatasetPolicy, ("datasets/*/policies/*.yaml",)),)
