"""Reads what the leak checks found in a built task, and refuses a task that failed them."""

from pathlib import Path

from medomni.core.built import BuiltTask
from medomni.core.contracts.leak_checks import LeakChecks, LeakStanding
from medomni.core.contracts.reading import read_json
from medomni.core.errors import MedOmniError
from medomni.core.files import file_sha256


def checks_path(built: BuiltTask) -> Path:
    return built.folder / "checks.json"


def build_digest(built: BuiltTask) -> str:
    """The manifest holds the hash of everything else that was built."""
    return file_sha256(built.folder / "manifest.json")


def read_checks(built: BuiltTask) -> LeakChecks | None:
    """What the leak checks found; None if this very build was never checked."""
    if not checks_path(built).exists():
        return None
    checks = read_json(checks_path(built), LeakChecks)
    return checks if checks.build == build_digest(built) else None


def leak_standing(built: BuiltTask) -> LeakStanding:
    checks = read_checks(built)
    if checks is None:
        return LeakStanding()
    failed = tuple(outcome.check for outcome in checks.failures)
    return LeakStanding(state="failed" if failed else "passed", failed=failed, departures=checks.departures)


def require_no_failed_checks(built: BuiltTask, override: str | None = None) -> None:
    """Refuse a task that failed a leak check. `override` is the option that runs the task all the same."""
    checks = read_checks(built)
    if checks and checks.failures:
        found = "".join(f"\n  {outcome.check}: {outcome.detail}" for outcome in checks.failures)
        otherwise = f", or pass {override}, which flags every score" if override else ""
        raise MedOmniError(
            f"{built.name} failed its leak checks:{found}\nCorrect this and build it again{otherwise}."
        )
