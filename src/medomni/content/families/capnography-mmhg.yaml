id: capnography-mmhg
summary: Exhaled or transcutaneous carbon dioxide.
modality: capnography
read_by: rule-extractor
status: supplied
protocol:
  format: [edf, wfdb]
  roles: [etco2-waveform, etco2-scalar, transcutaneous]
  rate_hz: 20
  units: mmHg
  range: [-20, 200]
accepts:
  rates: [2, 10]
  channels:
    co2: etco2-waveform
    capno: etco2-waveform
    etco2: etco2-scalar
    tcco2: transcutaneous
