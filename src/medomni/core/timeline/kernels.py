"""The few Arrow kernels that labels need, called by name.

`pyarrow.compute` offers the same objects, but importing it writes a docstring for each of its hundreds of
functions, which takes as long as reading a million events. An array's own `take` and `cast` import it too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow._compute import CastOptions, MatchSubstringOptions, SetLookupOptions, TakeOptions, call_function

from medomni.core.timeline.arrays import strings, to_arrow, to_numpy
from medomni.core.timeline.series import Mask


def take(values: Any, rows: NDArray[np.integer]) -> Any:
    """Those rows of an array, a batch or a table."""
    return call_function("take", [values, to_arrow(rows)])


def look_up(flags: Mask, positions: NDArray[np.int32]) -> Mask:
    """NumPy would first widen every position, and Arrow's check of them takes as long as the look-up."""
    options = TakeOptions(boundscheck=bool(positions.view(np.uint32).max(initial=0) >= len(flags)))
    found = call_function("take", [to_arrow(flags.view(np.uint8)), to_arrow(positions)], options)
    return to_numpy(found, np.uint8).view(bool)


def as_type(array: pa.Array, kind: pa.DataType) -> pa.Array:
    return call_function("cast", [array], CastOptions.safe(kind))


def encoded(texts: Any) -> Any:
    """An array or a column as a dictionary and its indices."""
    return call_function("dictionary_encode", [texts])


def _holds(kernel: str, *arguments: object, options: object = None) -> Mask:
    return to_numpy(call_function(kernel, arguments, options), bool)


def equals(values: pa.ChunkedArray, value: pa.Scalar) -> Mask:
    return _holds("equal", values, value)


def is_ascii(texts: pa.Array) -> Mask:
    return _holds("string_is_ascii", texts)


def is_among(texts: pa.Array, listed: Sequence[str]) -> Mask:
    return _holds("is_in", texts, options=SetLookupOptions(strings(listed)))


def has_pattern(texts: pa.Array, pattern: str) -> Mask:
    return _holds("match_substring_regex", texts, options=MatchSubstringOptions(pattern))
