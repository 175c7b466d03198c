"""What each sample of a block sees of each code, in each look-back.

Samples that lie close together mostly see the same events of a code. Such a stretch of samples is summarised
once, so the work follows the number of events and not that of samples times codes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from medomni.core.timeline.lazy import lazy
from medomni.core.timeline.series import Floats, Ints, Mask, Series, Windows, ranges, run_starts

LookBack = tuple[int | None, Mask]  # Its microseconds, or None for the whole record; and the codes wanted.


@dataclass(frozen=True)
class Stretches:
    """In stretch i, `lengths[i]` samples from row `firsts[i]` on see `windows[i]` of the code `codes[i]`."""

    firsts: Ints
    lengths: Ints | None  # None if each is one sample.
    codes: Ints
    windows: Windows  # A static fact's time is EARLIEST.

    def only(self, wanted: Mask) -> "Stretches":
        """Those of some codes."""
        return self._where(wanted.take(self.codes))

    def seeing(self, windows: Windows) -> "Stretches":
        """With narrower windows, and without the stretches that then see nothing."""
        return (
            self
            if windows is self.windows
            else replace(self, windows=windows)._where(windows.high > windows.low)
        )

    @lazy
    def rows(self) -> Ints:
        """Those of each stretch in turn."""
        return self.firsts if self.lengths is None else ranges(self.firsts, self.lengths)

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each stretch, one for each of `rows`."""
        return values if self.lengths is None else np.repeat(values, self.lengths)

    def one_by_one(self) -> "Stretches":
        windows = Windows(self.windows.series, self.each(self.windows.low), self.each(self.windows.high))
        return Stretches(self.rows, None, self.each(self.codes), windows)

    def _where(self, kept: Mask) -> "Stretches":
        if len(which := np.flatnonzero(kept)) == len(kept):
            return self
        lengths = None if self.lengths is None else self.lengths.take(which)
        return Stretches(self.firsts.take(which), lengths, self.codes.take(which), self.windows.take(which))


@dataclass(frozen=True)
class Block:
    """Some samples, and their subjects' histories. A row is a sample's place in the block."""

    names: pa.Array  # What `codes` index.
    samples: Ints  # By row: its position among all the samples of the walk.
    ages: Floats | None  # By row.
    codes: Ints  # By history, like the next three.
    moments: Windows  # The rows of its subject.
    starts: Ints  # Where it lies in `event_times` and `event_values`.
    ends: Ints
    event_times: Ints
    event_values: NDArray[np.float32]

    @property
    def times(self) -> Ints:
        """By row."""
        return self.moments.series.times

    def codes_known(self) -> Ints:
        """The code of each history that had begun by its subject's last sample."""
        return self.codes[self.event_times[self.starts] <= self.moments.last_time()]

    def stretches(self, look_backs: list[LookBack]) -> Iterator[Stretches]:
        """For each look-back, the samples that have an event in (T - microseconds, T], and those events.

        Each must be no longer than the one before, and want no further code.
        """
        histories = np.flatnonzero(look_backs[0][1].take(self.codes))
        lengths = self.ends[histories] - self.starts[histories]
        rows, ends = ranges(self.starts[histories], lengths), np.cumsum(lengths)
        events = Series(
            np.repeat(histories, lengths), self.event_times.take(rows), self.event_values.take(rows), rows
        )
        if self.moments.count()[histories].sum() > len(events):
            return self._by_event(events, look_backs)
        return self._by_sample(histories, Windows(events, ends - lengths, ends), look_backs)

    def _by_sample(
        self, histories: Ints, whole: Windows, look_backs: Iterable[LookBack]
    ) -> Iterator[Stretches]:
        """Finds each sample's time among the events, where samples are the fewer."""
        own, rows = self.moments.take(histories).since(whole.first_time(), inclusive=True).members()
        known = whole.take(own).until(self.times.take(rows), inclusive=True)
        found = Stretches(rows, None, self.codes.take(histories.take(own)), known)
        for microseconds, wanted in look_backs:
            found = found.only(wanted)
            if microseconds:
                start = self.times.take(found.firsts) - microseconds
                found = found.seeing(found.windows.since(start, inclusive=False))
            yield found

    def _by_event(self, events: Series, look_backs: Iterable[LookBack]) -> Iterator[Stretches]:
        """Finds each event's time among the samples: the rows at which it enters their sight, and leaves."""
        entering = self.moments.take(events.owners).since(events.times, inclusive=True).low
        stride = len(self.samples) + 1
        for microseconds, wanted in look_backs:
            leaving = np.where(wanted.take(self.codes), self.moments.high, 0).take(events.owners)
            if microseconds:
                later = Windows(self.moments.series, entering, np.maximum(leaving, entering))
                leaving = later.until(events.times + microseconds, inclusive=False).high
            if len(seen := np.flatnonzero(entering < leaving)) < len(events):
                events, entering, leaving = events.take(seen), entering[seen], leaving[seen]
            offsets = events.owners * stride  # Puts each history's rows after those of the one before.
            starts, lengths, low, high = _between_changes(offsets + entering, offsets + leaving)
            histories = events.owners.take(low)
            firsts = starts - histories * stride
            yield Stretches(firsts, lengths, self.codes.take(histories), Windows(events, low, high))


def _between_changes(entering: Ints, leaving: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Event i is present from `entering[i]` until `leaving[i]`, and neither ever falls.

    For each interval in which the same events `low:high` are present: its start, its length, low and high.
    """
    ins, outs = run_starts(entering), run_starts(leaving)
    changes = np.concatenate([entering.take(ins), leaving.take(outs)])
    order = np.argsort(changes, kind="stable")
    changes, n_in = changes.take(order), np.cumsum(order < len(ins))
    low = np.append(outs, len(leaving)).take(np.arange(1, len(order) + 1) - n_in)
    high = np.append(ins, len(entering)).take(n_in)
    lengths = np.diff(changes)
    kept = np.flatnonzero((lengths > 0) & (low < high)[:-1])
    return changes.take(kept), lengths.take(kept), low.take(kept), high.take(kept)
