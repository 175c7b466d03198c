id: cgm-5min-mgdl
summary: Continuous glucose monitoring.
modality: cgm
read_by: rule-extractor
status: supplied
protocol:
  format: omh
  channels: [cgm]
  rate_hz: 0.00333333
  units: mg/dL
  range: [10, 1500]
  timing: irregular
accepts:
  channels:
    blood-glucose: cgm
    glucose: cgm
    gl: cgm
