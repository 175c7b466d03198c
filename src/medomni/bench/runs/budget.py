"""What `--max-cost` leaves to spend. It is asked before each model call, and told after it."""

import json
from pathlib import Path

from filelock import FileLock

from medomni.bench.runners.base import plus


class Budget:
    def __init__(self, limit: float | None, spent: float | None) -> None:
        self.limit, self.spent = limit, spent  # US dollars; `spent` is None once a cost is unknown.

    def add(self, cost: float | None) -> None:
        self.spent = plus(self.spent, cost)

    def refusal(self) -> str | None:
        """Why no further call may start. Those under way end by themselves, so that their cost is known."""
        if self.limit is None:
            return None
        if self.spent is None:
            return (
                "Some calls on these tasks have no known cost, so --max-cost cannot be held. Run without it."
            )
        if self.spent >= self.limit * (1 - 1e-9):
            return f"--max-cost is reached: ${self.spent:.4f} is spent. Raise it to go on."
        return None


class SharedBudget(Budget):
    """Each process has a copy, and learns of every charge from one file."""

    def __init__(self, start: Budget, charges: Path) -> None:
        super().__init__(start.limit, start.spent)
        self._charges, self._read = charges, 0
        charges.touch()

    def add(self, cost: float | None) -> None:
        if self.limit is not None:
            # On a network file system, two appends at once can overwrite each other.
            with FileLock(self._charges.with_suffix(".lock")), self._charges.open("a") as file:
                file.write(f"{json.dumps(cost)}\n")

    def refusal(self) -> str | None:
        if self.limit is not None:
            with self._charges.open("rb") as file:
                file.seek(self._read)
                for line in file:
                    if line.endswith(b"\n"):
                        super().add(json.loads(line))
                        self._read += len(line)
        return super().refusal()
