"""What the leak checks found in a built task, and what its scores must say of that."""

from typing import Literal

from pydantic import Field

from medomni import __version__
from medomni.core.contracts.base import Contract, Format

Outcome = Literal["proved", "failed", "not assessed"]
CheckName = Literal[
    "whole",
    "current",
    "test patients",
    "answers vary",
    "eligible at T",
    "nothing after T",
    "recordings",
    "no identifiers",
    "training set",
    "times in rows",
    "future invariance",
    "asserted times",
    "label open at T",
    "label sources guarded",
    "no telling feature",
    "no formula",
]


class Departure(Contract):
    """A published protocol that breaks a check on purpose."""

    check: CheckName
    protocol: str = Field(min_length=1, description="Where the protocol is published.")
    reason: str = Field(min_length=1, description="How it departs from the check.")


class CheckOutcome(Contract):
    check: CheckName
    result: Outcome
    detail: str = Field("", description="What was tested, what failed, or why nothing could be tested.")


class TrustedFact(Contract):
    """Something that the evidence shows, at a time that its own row does not prove."""

    code: str = Field(description="As the package writes it, such as UNIT//{unit}.")
    table: str | None = Field(None, description="Null for a MEDS folder.")
    columns: tuple[str, ...] = ()
    why: str = Field(description="Why its time is only asserted.")
    gain: float | None = Field(
        None, description="What it adds to a quick model's concordance; null if there were too few patients."
    )
    vouched: str | None = Field(None, description="The written reason of an author who vouches for it.")


class LeakChecks(Contract):
    """checks.json, beside a build's manifest."""

    release: str = __version__
    build: str = Field(description="The SHA-256 of the manifest.json that was checked.")
    checks: tuple[CheckOutcome, ...]
    trusted: tuple[TrustedFact, ...] = Field((), description="The most telling first.")
    departures: tuple[Departure, ...] = Field((), description="A check named here may fail.")

    @property
    def failures(self) -> tuple[CheckOutcome, ...]:
        """The checks that failed with no departure declared."""
        declared = {departure.check for departure in self.departures}
        return tuple(c for c in self.checks if c.result == "failed" and c.check not in declared)


class LeakStanding(Contract):
    """A task's checks in brief, to be kept with each run on it. The default is that of an unchecked task."""

    state: Literal["passed", "failed", "unchecked"] = "unchecked"
    failed: tuple[CheckName, ...] = ()
    departures: tuple[Departure, ...] = ()

    @property
    def flags(self) -> tuple[str, ...]:
        """What every score must say beside its number. None holds anything about a patient."""
        of_state = {
            "passed": (),
            "failed": (f"failed leak checks: {', '.join(self.failed)}",),
            "unchecked": ("unchecked for leaks",),
        }
        declared = (f"departs from the check '{d.check}', following {d.protocol}" for d in self.departures)
        return (*of_state[self.state], *declared)


FORMATS = (Format("leak-checks", LeakChecks),)
