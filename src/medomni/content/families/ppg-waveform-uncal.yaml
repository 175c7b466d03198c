id: ppg-waveform-uncal
summary: Photoplethysmogram from a pulse oximeter, uncalibrated.
modality: ppg
read_by: rule-extractor
status: supplied
protocol:
  format: [edf, wfdb]
  channels: [pleth]
  rate_hz: 100
accepts:
  rates: [62.4725, 124.945]
  channels:
    pwave: pleth
    ppg: pleth
    plethysmogram: pleth
