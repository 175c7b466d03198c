id: snore-acoustic
summary: Snoring, from a microphone or vibration sensor.
modality: snore
read_by: rule-extractor
status: supplied
protocol:
  format: edf
  roles: [snore, snoring-sensor]
  rate_hz: 200
accepts:
  rates: [500]
