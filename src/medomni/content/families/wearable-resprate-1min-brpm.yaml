id: wearable-resprate-1min-brpm
summary: Breathing rate from a wearable.
modality: wearable
read_by: rule-extractor
status: supplied
protocol:
  format: omh
  channels: [resp-rate]
  rate_hz: 0.0166667
  units: breaths/min
  range: [2, 90]
  timing: irregular
accepts:
  channels:
    respiratory-rate: resp-rate
    resp: resp-rate
