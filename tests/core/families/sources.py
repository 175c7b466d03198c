"""Writes source files with the formats' own libraries, so that our readers are not tested on our writers."""

from datetime import date

import edfio
import h5py
import numpy as np
import vitaldb
import wfdb

ABP = "abp-waveform-125hz-mmhg"
CGM = "cgm-5min-mgdl"
CVP = "pressure-nonarterial-125hz-mmhg"
ECG = "ecg-monitor-3to5lead-250hz-continuous"
FLOW = "resp-flow"
LIMB = "emg-limb-200hz-uv"
PPG = "ppg-waveform-uncal"
ORIGIN = 1_600_000_000.0


def to_wfdb(folder, channels, rate, unit, *, name="record", gain=100, fmt="16", per_frame=None):
    folder.mkdir(parents=True, exist_ok=True)
    count = len(channels)
    wfdb.wrsamp(
        name,
        rate,
        [unit] * count if isinstance(unit, str) else unit,
        list(channels),
        e_p_signal=[np.asarray(values, float) for values in channels.values()],
        samps_per_frame=per_frame or [1] * count,
        fmt=[fmt] * count,
        adc_gain=[gain] * count,
        baseline=[0] * count,
        write_dir=str(folder),
    )
    return folder / f"{name}.hea"


def to_flac(folder, channels, rate, unit):
    return to_wfdb(folder, channels, rate, unit, fmt="516")


def to_segments(folder, channels, rate, unit):
    """Segments of three seconds, each listing only the signals that it has values for."""
    length, lines = len(next(iter(channels.values()))), []
    for number, first in enumerate(range(0, length, round(3 * rate))):
        parts = {name: values[first : first + round(3 * rate)] for name, values in channels.items()}
        size = len(next(iter(parts.values())))
        if parts := {name: values for name, values in parts.items() if not np.isnan(values).all()}:
            to_wfdb(folder, parts, rate, unit, name=f"part{number}", gain=100 if number % 2 else 50)
        lines.append(f"part{number} {size}" if parts else f"~ {size}")
    layout = [f"layout {len(channels)} {rate} 0", *(f"~ 0 7/{unit} 16 0 0 0 0 {name}" for name in channels)]
    (folder / "layout.hea").write_text("\n".join(layout) + "\n")
    master = [
        f"record/{len(lines) + 1} {len(channels)} {rate} {length} 10:00:00 02/03/2150",
        "layout 0",
        *lines,
    ]
    (folder / "record.hea").write_text("\n".join(master) + "\n")
    return folder / "record.hea"


def to_edf(folder, channels, rate, unit, limit=327.67):
    folder.mkdir(parents=True, exist_ok=True)
    signals = [
        edfio.EdfSignal(
            np.nan_to_num(values),
            rate,
            label=name,
            physical_dimension=unit,
            physical_range=(-limit, limit),
            digital_range=(-32767, 32767),
        )
        for name, values in channels.items()
    ]
    edfio.Edf(signals, recording=edfio.Recording(startdate=date(2020, 3, 2))).write(folder / "record.edf")
    return folder / "record.edf"


def to_hdf5(folder, channels, rate, unit):
    folder.mkdir(parents=True, exist_ok=True)
    with h5py.File(folder / "record.h5", "w") as file:
        for name, values in channels.items():
            samples = np.rint(np.nan_to_num(values) * 100).astype(np.int16)
            file.create_dataset(f"signals/{name}", data=samples).attrs.update(
                fs=rate, unit=unit, dig_min=-32768, dig_max=32767, phys_min=-327.68, phys_max=327.67
            )
    return folder / "record.h5"


def to_vital(folder, channels, rate, unit, *, dtype="<f4", fmt=1, packed=False):
    folder.mkdir(parents=True, exist_ok=True)
    file, size = vitaldb.VitalFile(), round(rate)
    for name, values in channels.items():
        records = [
            {"dt": ORIGIN + first / rate, "val": np.asarray(values[first : first + size], dtype)}
            for first in range(0, len(values), size)
            if not np.isnan(values[first : first + size]).all()
        ]
        file.add_track(f"Monitor/{name}", [{"dt": ORIGIN, "val": np.zeros(1, "f")}], rate, unit)
        track = file.trks[f"Monitor/{name}"]
        track.recs, track.fmt = records, fmt
    file.dtstart, file.dtend = ORIGIN, ORIGIN + max(map(len, channels.values())) / rate
    file.to_vital(str(folder / "record.vital"), packed=packed)
    return folder / "record.vital"


def contents(staged):
    return {path.name: path.read_bytes() for path in staged.files}
