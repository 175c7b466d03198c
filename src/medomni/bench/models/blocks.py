"""What each sample of a block sees of each code, in each look-back.

Samples that follow one another mostly see the same events of a code. Such a stretch of samples is
summarised once, so the work follows the number of events and not that of samples times codes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from medomni.core.timeline.series import Floats, Ints, Mask, Series, Windows, ranges, run_starts


@dataclass(frozen=True)
class Stretches:
    """In stretch i, `lengths[i]` samples from row `rows[i]` on see the events `windows[i]` of `codes[i]`."""

    rows: Ints
    lengths: Ints
    codes: Ints
    windows: Windows  # Never empty. A static fact's time is EARLIEST.

    def only(self, wanted: Mask) -> "Stretches":
        """Those of some codes."""
        if len(kept := np.flatnonzero(wanted.take(self.codes))) == len(self.codes):
            return self
        return self._take(kept)

    def valued(self) -> "Stretches":
        """With the events that have a value."""
        if (windows := self.windows.valued) is self.windows:
            return self
        return replace(self, windows=windows)._take(np.flatnonzero(windows.high > windows.low))

    def one_by_one(self) -> "Stretches":
        """A stretch for each sample."""
        rows = ranges(self.rows, self.lengths)
        windows = Windows(self.windows.series, self.each(self.windows.low), self.each(self.windows.high))
        return Stretches(rows, np.ones(len(rows), np.int64), self.each(self.codes), windows)

    def each(self, values: NDArray[np.generic]) -> NDArray[np.generic]:
        """From a value for each stretch, one for each of its samples."""
        return np.repeat(values, self.lengths)

    def _take(self, which: Ints) -> "Stretches":
        return Stretches(self.rows[which], self.lengths[which], self.codes[which], self.windows.take(which))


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

    def stretches(self, look_backs: Iterable[tuple[int | None, Mask]]) -> Iterator[Stretches]:
        """For each look-back, the events in (T - microseconds, T] of the codes that are marked.

        None is the whole record. Each must be no longer than the one before, and mark no other codes.
        """
        events, entering, stride = None, np.arange(0), len(self.samples) + 1
        for microseconds, wanted in look_backs:
            if events is None:
                events = self._events(np.flatnonzero(wanted.take(self.codes)))
                entering = self.moments.take(events.owners).since(events.times, inclusive=True).low
            leaving = np.where(wanted.take(self.codes), self.moments.high, 0).take(events.owners)
            if microseconds:
                seeing = Windows(self.moments.series, entering, np.maximum(leaving, entering))
                leaving = seeing.until(events.times + microseconds, inclusive=False).high
            # What no sample sees now, none sees in a shorter look-back.
            if len(seen := np.flatnonzero(entering < leaving)) < len(events):
                events, entering, leaving = events.take(seen), entering[seen], leaving[seen]
            offsets = events.owners * stride
            starts, lengths, low, high = _between_changes(offsets + entering, offsets + leaving)
            histories = events.owners.take(low)
            rows = starts - histories * stride
            yield Stretches(rows, lengths, self.codes.take(histories), Windows(events, low, high))

    def _events(self, histories: Ints) -> Series:
        lengths = self.ends[histories] - self.starts[histories]
        rows = ranges(self.starts[histories], lengths)
        return Series(
            np.repeat(histories, lengths), self.event_times.take(rows), self.event_values.take(rows), rows
        )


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
