id: resp-impedance-62hz-ohm
summary: Breathing, as chest impedance between ECG electrodes.
modality: respiration
read_by: rule-extractor
status: supplied
protocol:
  format: wfdb
  channels: [Resp]
  rate_hz: 62.4725
  units: Ohm
