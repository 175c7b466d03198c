id: spo2-series-10hz-pct
summary: Oxygen saturation through a night.
modality: spo2
read_by: rule-extractor
status: supplied
protocol:
  format: edf
  channels: [spo2]
  rate_hz: 10
  units: "%"
  range: [0, 100]
  timing: held
accepts:
  channels:
    sao2: spo2
