"""Arrays between Arrow and NumPy, by their buffers.

Arrow's own conversions (`pa.array`, `pa.scalar`, `to_numpy`) import pandas, which would add over a tenth to
the time of extracting labels from a hundred million events.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray


def _single(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return (
        array.chunk(0)
        if array.num_chunks == 1
        else pa.concat_arrays([pa.nulls(0, array.type), *array.chunks])
    )


def _bits(array: pa.Array, buffer: int) -> NDArray[np.bool_]:
    bits = np.unpackbits(np.frombuffer(array.buffers()[buffer], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def to_numpy(array: pa.Array | pa.ChunkedArray, dtype: DTypeLike, null: float = 0) -> NDArray[Any]:
    """The values of an array of `dtype`, with `null` for each null. Timestamps count as int64."""
    stored = pa.int64() if pa.types.is_timestamp(array.type) else array.type
    if stored != pa.from_numpy_dtype(np.dtype(dtype)):
        raise TypeError(f"An array of {array.type} cannot be read as {np.dtype(dtype)}.")
    if not len(array):
        return np.empty(0, dtype)
    array = _single(array)
    if pa.types.is_boolean(array.type):
        values = _bits(array, 1)
    else:
        values = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
    return np.where(_bits(array, 0), values, values.dtype.type(null)) if array.null_count else values


def to_arrow(values: NDArray[Any]) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    buffers = [None, pa.py_buffer(data.view(np.uint8))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def take(values: Any, rows: NDArray[np.integer]) -> Any:
    """Those rows of an Arrow array, batch or table."""
    return values.take(to_arrow(rows))


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))
