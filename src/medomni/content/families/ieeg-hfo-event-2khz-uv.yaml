id: ieeg-hfo-event-2khz-uv
summary: One intracranial EEG channel around a high-frequency oscillation.
modality: eeg
read_by: deep-encoder
status: deprecated
protocol:
  format: [json-manifest, edf]
  channels: [ieeg]
  rate_hz: 2000
  units: uV
