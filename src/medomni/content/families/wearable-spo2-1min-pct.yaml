id: wearable-spo2-1min-pct
summary: Oxygen saturation from a wearable.
modality: wearable
read_by: rule-extractor
status: supplied
protocol:
  format: omh
  channels: [spo2]
  rate_hz: 0.0166667
  units: "%"
  range: [30, 100]
  timing: irregular
accepts:
  channels:
    oxygen-saturation: spo2
