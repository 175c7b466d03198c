"""EDF and EDF+. The format has no missing value, so a staged file declares one and annotates each gap."""

import re
import warnings
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path

import edfio
import numpy as np

from medomni.core.families.data import Channel, FileHeader, Track, UnsupportedField, Wanted, Window, gap
from medomni.core.families.digital import GAP, calibrate, quantize
from medomni.core.timeline.series import Floats

GAP_NOTICE = "The digital minimum marks a gap"
_RECORD_COUNT, _SIGNAL_COUNT = slice(236, 244), slice(252, 256)  # Bytes of the header.
_BEFORE_SAMPLE_COUNT = 216  # Bytes that each signal has in the header before its samples per record.
_ANNOTATIONS = b"EDF Annotations"
# The header should be ASCII. These are the bytes of µ and μ in UTF-8, of μ in Shift JIS, and of µ in Latin-1.
_MICRO = re.compile("^(\xc2\xb5|\xce\xbc|\x83\xca|\xb5)")
_NO_DATE = date(1985, 1, 1)  # The earliest that the header can hold, which anonymisers write.
_ONSET_ROUNDING = 1e-3  # Seconds.

# Its warnings quote real dates, and what they say of a short file is checked here.
warnings.filterwarnings("ignore", module="edfio")


def _open(path: Path) -> edfio.Edf:
    with path.open("rb") as file:
        if file.read(8) == b"\xffBIOSEMI":
            raise UnsupportedField("the 24-bit samples of BDF", "Convert it to EDF.")
    return edfio.read_edf(path, lazy_load_data=True, header_encoding="latin-1")


def _annotation_bytes(path: Path, edf: edfio.Edf) -> np.typing.NDArray[np.uint8] | None:
    """The first annotation signal, a row for each data record. edfio hides it and its times."""
    with path.open("rb") as file:
        header = file.read(edf.bytes_in_header_record)
    count, fields = int(header[_SIGNAL_COUNT]), header[_SIGNAL_COUNT.stop :]
    labels = [label.strip() for label in np.frombuffer(fields, "S16", count)]
    if _ANNOTATIONS not in labels:
        return None
    samples = np.frombuffer(fields, "S8", count, offset=count * _BEFORE_SAMPLE_COUNT)
    edges, place = 2 * np.cumsum([0, *map(int, samples)]), labels.index(_ANNOTATIONS)
    records = np.memmap(path, np.uint8, "r", len(header), (edf.num_data_records, int(edges[-1])))
    return np.asarray(records[:, edges[place] : edges[place + 1]])


def _onsets(path: Path, edf: edfio.Edf) -> Floats | None:
    """When each data record begins, if the recording was interrupted, even in a file that denies it."""
    if not edf.num_data_records:
        return None
    if (records := _annotation_bytes(path, edf)) is None:
        if edf.reserved.startswith("EDF+D"):
            raise UnsupportedField("EDF+D records without their times", "Export it again.")
        return None
    written = [float(record.tobytes().partition(b"\x14")[0]) for record in records]
    onsets = np.subtract(written, written[0], dtype=np.float64)
    if (np.diff(onsets) < edf.data_record_duration - _ONSET_ROUNDING).any():
        raise UnsupportedField("data records that overlap or are out of order", "Export it again.")
    unbroken = np.arange(len(onsets)) * edf.data_record_duration
    on_time = np.abs(onsets - unbroken) <= _ONSET_ROUNDING
    return None if on_time.all() else np.where(on_time, unbroken, onsets)


def _start(edf: edfio.Edf) -> datetime | None:
    try:
        try:
            day = edf.startdate
        except ValueError:  # After 2084 the year is written `yy`, and only the EDF+ field has it.
            day = edf.recording.startdate
    except edfio.AnonymizedDateError:
        return None
    return None if day == _NO_DATE else datetime.combine(day, edf.starttime)


def _duration(edf: edfio.Edf, onsets: Floats | None) -> float:
    return edf.duration if onsets is None else float(onsets[-1]) + edf.data_record_duration


def read_header(path: Path) -> FileHeader:
    edf = _open(path)
    duration = _duration(edf, _onsets(path, edf))
    return FileHeader(
        _start(edf), duration, [Track(one.label, one.sampling_frequency, 0, duration) for one in edf.signals]
    )


def read_channels(path: Path, wanted: Wanted, window: Window) -> list[Channel]:
    edf = _open(path)
    onsets = _onsets(path, edf)
    with path.open("rb") as file:  # edfio replaces the count by what the file holds.
        announced = int(file.read(_RECORD_COUNT.stop)[_RECORD_COUNT])
    if announced > edf.num_data_records and window.until > _duration(edf, onsets):
        raise EOFError("it is shorter than its header says")
    return [_read(edf, signal, onsets, window) for signal in edf.signals if wanted(signal.label)]


def _read(edf: edfio.Edf, signal: edfio.EdfSignal, onsets: Floats | None, window: Window) -> Channel:
    rate, per_record = signal.sampling_frequency, signal.samples_per_data_record
    if signal.physical_dimension == "Filtered":
        raise UnsupportedField(f"{signal.label} as `Filtered` logarithms", "Export it on a linear scale.")

    def physical(samples: np.typing.NDArray[np.int16]) -> Floats:
        values = calibrate(samples, signal.digital_range, signal.physical_range)
        if signal.transducer_type == GAP_NOTICE:
            values[samples == GAP] = np.nan
        return values

    if onsets is None:
        low, high = window.samples(rate, edf.num_data_records * per_record)
        values = physical(signal.get_digital_slice(low / rate, high / rate)) if high > low else gap(0)
    else:
        # Rounding up never moves a sample to before its time.
        firsts = np.ceil(onsets * rate - 1e-6).astype(np.int64)
        places = (firsts[:, None] + np.arange(per_record)).ravel()
        low, high = window.samples(rate, int(places.max()) + 1)
        inside = (places >= low) & (places < high)
        values = gap(high - low)
        values[places[inside] - low] = physical(signal.digital[inside])
    return Channel(signal.label, rate, values, _MICRO.sub("u", signal.physical_dimension), low / rate)


def write_channels(stem: Path, channels: Sequence[Channel]) -> Path:
    """Write channels of one duration in whole seconds, at whole rates, with no patient and no date."""
    signals, gaps = [], []
    for channel in channels:
        samples, step = quantize(channel.values)
        # edfio rounds the limits outwards. From just inside, that lands on them exactly.
        limits = (GAP * step * (1 - 1e-12), 32767 * step * (1 - 1e-12))
        signal = edfio.EdfSignal.from_digital(
            samples,
            channel.rate_hz,
            label=channel.name,
            transducer_type=GAP_NOTICE,
            physical_dimension=channel.unit[:8],
            physical_range=limits,
            digital_range=(GAP, 32767),
        )
        signals.append(signal)
        edges = np.flatnonzero(np.diff(samples == GAP, prepend=False, append=False)) / channel.rate_hz
        # MNE leaves out whatever an annotation that starts with BAD covers.
        gaps += [
            edfio.EdfAnnotation(float(begin), round(float(end - begin), 6), f"BAD_gap {channel.name}")
            for begin, end in edges.reshape(-1, 2)
        ]
    path = stem.with_name(f"{stem.name}.edf")
    edfio.Edf(signals, data_record_duration=1, annotations=gaps or None).write(path)
    return path
