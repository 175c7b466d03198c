id: abp-waveform-125hz-mmhg
summary: Invasive arterial blood pressure.
modality: pressure
read_by: rule-extractor
status: supplied
protocol:
  format: wfdb
  roles: [ABP, ART, Ao, FAP, UAP]
  rate_hz: 124.945
  units: mmHg
  range: [-100, 500]
accepts:
  rates: [62.4725]
  channels:
    fem: FAP
