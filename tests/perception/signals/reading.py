"""The families by short names, and evidence as plain values."""

import numpy as np

ECG = "ecg-monitor-3to5lead-250hz-continuous__rhythm"
SINGLE_LEAD = "ecg-1lead-200hz-uv__rhythm"
TWELVE = "ecg-12lead-500hz-mv__intervals"
WAVEFORM = "ecg-12lead-500hz-mv__waveform"
DIAGNOSIS = "ecg-12lead-500hz-mv__diagnosis"
ABP = "abp-waveform-125hz-mmhg__pressure"
VENOUS = "pressure-nonarterial-125hz-mmhg__mean-pressure"
PPG = "ppg-waveform-uncal__pulse"
IMPEDANCE = "resp-impedance-62hz-ohm__breathing"
FLOW = "resp-flow__breathing"
BELTS = "resp-effort-rip-2ch-50hz__breathing"
CO2 = "capnography-mmhg__capnogram"
PSG = "psg-cardiorespiratory-4ch-200hz-mixed__cardiorespiratory"
SPO2 = "spo2-series-10hz-pct__oximetry"
PULSE = "pulse-rate-10hz-bpm__pulse-trend"
POSITION = "body-position-code-10hz__position"
CHIN = "emg-chin-200hz-uv__muscle-tone"
LIMBS = "emg-limb-200hz-uv__limb-movements"
EYES = "eog-2ch-200hz-uv__eye-movements"
SNORE = "snore-acoustic__snoring"
SLEEP = "eeg-sleep-6ch-200hz-uv__sleep-stages"
CTG = "ctg-fhr-uc-4hz__cardiotocogram"
CGM = "cgm-5min-mgdl__metrics"
WATCH_HEART = "wearable-hr-1min-bpm__wearable"
WATCH_BREATH = "wearable-resprate-1min-brpm__wearable"
WATCH_SPO2 = "wearable-spo2-1min-pct__wearable"


def labels(evidence):
    """By name, or by (name, source) where there is a source."""
    assert evidence.healthy, evidence.notes
    items = evidence.outputs.labels.items
    return {(item.label, item.source) if item.source else item.label: item.value for item in items}


def spans(evidence, name):
    events = evidence.outputs.events or ()
    return np.array([(event.t_start, event.t_end) for event in events if event.label == name]).reshape(-1, 2)
