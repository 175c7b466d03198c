id: pulse-rate-10hz-bpm
summary: Pulse rate from an oximeter.
modality: pulse
read_by: rule-extractor
status: supplied
protocol:
  format: edf
  channels: [pulse]
  rate_hz: 10
  units: bpm
  range: [0, 350]
  timing: held
accepts:
  channels:
    hr: pulse
    pulserate-cntxt: pulse
