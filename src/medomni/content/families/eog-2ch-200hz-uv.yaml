id: eog-2ch-200hz-uv
summary: Left and right eye movements.
modality: eog
read_by: rule-extractor
status: supplied
protocol:
  format: edf
  channels: [e1-m2, e2-m1]
  rate_hz: 200
  units: uV
accepts:
  prefixes: [eog]
  channels:
    e1: e1-m2
    e1-a2: e1-m2
    loc: e1-m2
    loc-a2: e1-m2
    e2: e2-m1
    e2-a1: e2-m1
    roc: e2-m1
    roc-a1: e2-m1
