template_id: mimic-iv_heart-failure-mm
dataset: mimic-iv
hidden_fact: true
targets:
  - {name: heart_failure, label: "mimic-iv:heart_failure", metric: auc}
# What is seen and recorded at the bedside, with no lab, drug, order or earlier code.
input:
  codes: [AGE, GENDER//*]
  if_present: [ED_TRIAGE//*, ED_VITAL//*, BMI*, Blood Pressure*, Weight*, Height*]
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
    From vital signs, images and recordings alone, judge whether the patient has, or develops in this stay, heart failure.
