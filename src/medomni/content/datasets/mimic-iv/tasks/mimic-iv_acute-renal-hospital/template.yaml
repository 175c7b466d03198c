template_id: mimic-iv_acute-renal-hospital
dataset: mimic-iv
hidden_fact: true
targets:
  - {name: acute_renal_failure, label: "mimic-iv:acute_renal_failure", metric: auc}
input:
  codes: "*"
  families:
    - cxr-radiograph-2d
    - ecg-12lead-500hz-mv
    - abp-waveform-125hz-mmhg
    - ecg-monitor-3to5lead-250hz-continuous
    - numeric-observation
    - ppg-waveform-uncal
    - pressure-nonarterial-125hz-mmhg
    - resp-impedance-62hz-ohm
  last:  # A monitor runs for days.
    abp-waveform-125hz-mmhg: 6h
    ecg-monitor-3to5lead-250hz-continuous: 6h
    ppg-waveform-uncal: 6h
    pressure-nonarterial-125hz-mmhg: 6h
    resp-impedance-62hz-ohm: 6h
agent:
  statement: >-
    This patient was admitted to hospital 24 hours ago, and is still there.
    From the record so far, judge whether the kidneys fail acutely during this stay.
