"""Signals whose truth is known by construction."""

import numpy as np


def clock(seconds, rate):
    return np.arange(round(seconds * rate)) / rate


def noise(count, colour="white", seed=0):
    """Of unit variance."""
    white = np.random.default_rng(seed).normal(size=count)
    frequencies = np.arange(count // 2 + 1).clip(1)
    shaped = np.fft.irfft(
        np.fft.rfft(white) / frequencies ** {"white": 0, "pink": 0.5, "brown": 1}[colour], count
    )
    return (shaped - shaped.mean()) / shaped.std()


def repeated(shape, times, seconds, rate):
    """The sum of `shape`, a function of the seconds from -0.5 to 1 around each time."""
    total = np.zeros(round(seconds * rate))
    for time in times:
        at = np.arange(max(0, int((time - 0.5) * rate)), min(len(total), int((time + 1) * rate)))
        total[at] += shape(at / rate - time)
    return total


def bump(t, start, end):
    """Half a sine, so that it begins and ends exactly."""
    return np.sin(np.pi * np.clip((t - start) / (end - start), 0, 1))


def ecg(times, seconds, rate=250, pr=0.16, qrs=0.09, qt=0.38, p=0.12, t_wave=0.3, st=0.0):
    """In mV. The R peak comes 0.35 of the QRS after each time."""

    def beat(t):
        ventricles = np.interp(t, np.array([0, 0.35, 0.7, 1]) * qrs, [0, 1, -0.25, 0])
        level = st * np.interp(t, [0.7 * qrs, qrs, qt - 0.1, qt], [0, 1, 1, 0])
        return p * bump(t, -pr, 0.1 - pr) + ventricles + level + t_wave * bump(t, qt - 0.17, qt)

    return repeated(beat, times, seconds, rate)


def pulse_wave(per_minute, seconds, rate=125):
    """From 0 to 1, with a dicrotic wave."""
    phase = clock(seconds, rate) * per_minute / 60 % 1
    return np.interp(phase, [0, 0.1, 0.15, 0.35, 0.43, 1], [0, 0.95, 1, 0.4, 0.5, 0])


def during(t, spans):
    return np.any([(t >= start) & (t < end) for start, end in spans], axis=0)


def breathing(per_minute, seconds, rate=20, stops=(), shallow=()):
    t = clock(seconds, rate)
    depth = np.where(during(t, stops), 0.02, np.where(during(t, shallow), 0.35, 1))
    return depth * np.sin(2 * np.pi * per_minute / 60 * t) + 0.01 * noise(len(t))


def bursts(spans, seconds, rate=200, rest=1.5, strength=25):
    t = clock(seconds, rate)
    return np.where(during(t, spans), strength, rest) * noise(len(t))
