id: eeg-scalp-1020-19ch-200hz-uv
summary: Scalp EEG in the 10-20 system.
modality: eeg
read_by: deep-encoder
status: deprecated
protocol:
  format: edf
  channels: [Fp1, Fp2, F3, F4, C3, C4, P3, P4, O1, O2, F7, F8, T3, T4, T5, T6, Fz, Cz, Pz]
  rate_hz: 200
  units: uV
