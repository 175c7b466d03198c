"""What a task asks of a dataset's concepts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from medomni.core.errors import MedOmniError
from medomni.studio.build.concepts.mapping import ConceptMap, is_concept
from medomni.studio.contracts.recipe import Codes


@dataclass(frozen=True)
class ConceptUse:
    concepts: ConceptMap
    read: Sequence[Codes]  # By rules, inputs and attributes.
    guards: Sequence[Codes]

    @property
    def patterns(self) -> list[str]:
        return [p for part in (*self.read, *self.guards) for p in part.patterns if is_concept(p)]

    @property
    def measured(self) -> list[str]:
        """The concepts whose values the task rests on."""
        return self.concepts.named_by(p for part in self.read for p in part.patterns if is_concept(p))

    def unmapped(self) -> Iterator[str]:
        """Each reason for which the task cannot be built on this dataset, whatever its copy holds."""
        named_by, sources = self.concepts.named_by, self.concepts.sources
        for pattern in dict.fromkeys(p for part in self.read for p in part.codes if is_concept(p)):
            if not any(sources.get(name) for name in named_by([pattern])):
                yield f"{pattern}, which the task needs"
        for name in named_by(p for guard in self.guards for p in guard.patterns if is_concept(p)):
            if name not in sources:
                yield f"{name}, so its guard would hide nothing (if no code gives it, write `{name}: []`)"

    def require_mapped(self) -> None:
        dataset = self.concepts.dataset
        if reasons := list(self.unmapped()):
            raise MedOmniError(
                f"{dataset} does not map {'; nor '.join(reasons)}. Add to datasets/{dataset}/concepts.yaml "
                f"in your content folder; `medomni studio concepts {dataset}` suggests codes."
            )
