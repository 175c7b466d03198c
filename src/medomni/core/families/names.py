"""Matches the channel names and units of a source file to a family's."""

import re
from collections.abc import Mapping
from functools import lru_cache

from medomni.core.contracts.family import Family
from medomni.core.errors import UsageError

# Each unit's quantity, its size, and its other spellings.
_UNITS: dict[str, tuple[str, float, tuple[str, ...]]] = {
    "V": ("voltage", 1e6, ("volt", "volts")),
    "mV": ("voltage", 1e3, ("millivolt", "millivolts")),
    "uV": ("voltage", 1, ("µV", "microvolt", "microvolts")),
    "nV": ("voltage", 1e-3, ()),
    "mmHg": ("pressure", 1, ("mm[Hg]", "torr")),
    "cmH2O": ("pressure", 0.735559, ()),
    "mbar": ("pressure", 0.750062, ("hPa",)),
    "kPa": ("pressure", 7.50062, ()),
    "Pa": ("pressure", 0.00750062, ()),
    "Ohm": ("impedance", 1, ("ohms",)),
    "%": ("share", 1, ("percent", "pct")),
    "bpm": ("rate", 1, ("beats/min",)),
    "breaths/min": ("rate", 1, ("brpm", "rpm")),
    "/min": ("rate", 1, ("pm", "1/min")),
    "mg/dL": ("glucose", 1, ()),
    "mmol/L": ("glucose", 18.016, ()),
    "L/min": ("flow", 1, ("lpm",)),
    "L/s": ("flow", 60, ()),
    "mL/s": ("flow", 0.06, ()),
}
_SPELLINGS = {name.casefold(): unit for unit, (*_, others) in _UNITS.items() for name in (unit, *others)}


def known_unit(unit: str) -> str:
    """The usual spelling of a unit, or nothing if it is not one that we know."""
    return _SPELLINGS.get(unit.replace(" ", "").casefold(), "")


def unit_factor(source: str, target: str) -> float | None:
    """What turns values in one unit into the other; None if nothing does."""
    if source.casefold() == target.casefold():
        return 1.0
    have, want = _UNITS.get(known_unit(source)), _UNITS.get(known_unit(target))
    return have[1] / want[1] if have and want and have[0] == want[0] else None


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\s_:,-]+", "-", name.casefold()).strip("-")


class ChannelNames:
    """Gives a file's channels the names that a family knows them by.

    With `chosen`, a map from source names to canonical ones, no other channel is taken.
    """

    def __init__(self, family: Family, chosen: Mapping[str, str] | None = None) -> None:
        self._own = {plain(name): name for name in family.protocol.names}
        self._aliases = {plain(source): name for source, name in family.accepts.channels.items()}
        self._prefixes = [plain(prefix) for prefix in family.accepts.prefixes]
        self._chosen = None if chosen is None else {plain(source): name for source, name in chosen.items()}
        for name in (chosen or {}).values():
            if self._own and name not in self._own.values():
                known = ", ".join(self._own.values())
                raise UsageError(f"{family.id} has no channel {name!r}. Map to one of: {known}.")

    def match(self, source: str) -> tuple[int, str] | None:
        """The name to give a channel, after a rank: of two sources for one name, the lower rank is better."""
        name = plain(source)
        if self._chosen is not None:
            return (list(self._chosen).index(name), self._chosen[name]) if name in self._chosen else None
        if not self._own:
            return 0, source
        name = name.rpartition("/")[2]  # A recorder puts the device first.
        bare = [name.removeprefix(prefix).strip("-") for prefix in self._prefixes if name.startswith(prefix)]
        for rank, names in enumerate((self._own, self._aliases)):
            for candidate in (name, *bare):
                if candidate in names:
                    return rank, names[candidate]
        # An EEG lead outside the montage is still EEG, which an encoder may be able to use.
        return (2, bare[0] or name) if bare else None

    def wants(self, source: str) -> bool:
        return self.match(source) is not None


def missing_channels(family: Family, present: set[str]) -> str | None:
    """What the family needs and these canonical names lack, in words."""
    protocol = family.protocol
    if absent := [name for name in protocol.channels if name not in present]:
        return ", ".join(absent)
    if protocol.roles and not present.intersection(protocol.roles):
        return " or ".join(protocol.roles)
    return None
