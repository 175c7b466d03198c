id: wearable-hr-1min-bpm
summary: Heart rate from a wearable.
modality: wearable
read_by: rule-extractor
status: supplied
protocol:
  format: omh
  channels: [heart-rate]
  rate_hz: 0.0166667
  units: bpm
  range: [20, 300]
  timing: irregular
accepts:
  channels:
    hr: heart-rate
