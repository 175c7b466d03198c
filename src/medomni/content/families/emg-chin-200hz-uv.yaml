id: emg-chin-200hz-uv
summary: Chin muscle tone.
modality: emg
read_by: rule-extractor
status: supplied
protocol:
  format: edf
  channels: [chin1-chin2]
  rate_hz: 200
  units: uV
accepts:
  channels:
    chin: chin1-chin2
    emg-chin: chin1-chin2
    chin-emg: chin1-chin2
    emg-submental: chin1-chin2
