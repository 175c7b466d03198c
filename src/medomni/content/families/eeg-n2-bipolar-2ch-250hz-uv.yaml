id: eeg-n2-bipolar-2ch-250hz-uv
summary: Two bipolar EEG channels during N2 sleep.
modality: eeg
read_by: deep-encoder
status: deprecated
protocol:
  format: edf
  channels: [f4-c4, c4-o2]
  rate_hz: 250
  units: uV
