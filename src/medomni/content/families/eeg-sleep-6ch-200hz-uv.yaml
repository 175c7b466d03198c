id: eeg-sleep-6ch-200hz-uv
summary: Frontal, central and occipital EEG of a sleep study.
modality: eeg
read_by: deep-encoder
status: supplied
protocol:
  format: edf
  channels: [f3-m2, f4-m1, c3-m2, c4-m1, o1-m2, o2-m1]
  rate_hz: 200
  units: uV
accepts:
  prefixes: [eeg]
  channels:
    f3-a2: f3-m2
    f4-a1: f4-m1
    c3-a2: c3-m2
    c4-a1: c4-m1
    o1-a2: o1-m2
    o2-a1: o2-m1
