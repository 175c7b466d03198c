id: emg-limb-200hz-uv
summary: Leg and arm muscle activity.
modality: emg
read_by: rule-extractor
status: supplied
protocol:
  format: edf
  roles: [leg-left, leg-right, arm-left, arm-right]
  rate_hz: 200
  units: uV
accepts:
  channels:
    lat: leg-left
    leg-1: leg-left
    left-leg: leg-left
    rat: leg-right
    leg-2: leg-right
    right-leg: leg-right
    left-arm: arm-left
    right-arm: arm-right
