template_id: mimic-iv_in-hospital-death-icu
dataset: mimic-iv
targets:
  - {name: in_hospital_death, label: "mimic-iv:in_hospital_death", metric: auc}
  - {name: readmit_30d, label: "mimic-iv:readmit_30d", metric: auc}
  - {name: prolonged_stay_gt7d, label: "mimic-iv:prolonged_stay_gt7d", metric: auc}
  - {name: ed_revisit_30d, label: "mimic-iv:ed_revisit_30d", metric: auc}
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
    From the record so far, judge how this stay will end and what will follow it.
