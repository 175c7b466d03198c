template_id: vitaldb_icu-stay
dataset: vitaldb
targets:
  - {name: icu_stay, label: "vitaldb:icu_stay", metric: auc}
input:
  codes: "*"
  families:
    - abp-waveform-125hz-mmhg
    - capnography-mmhg
    - ecg-monitor-3to5lead-250hz-continuous
    - ppg-waveform-uncal
    - pressure-nonarterial-125hz-mmhg
agent:
  statement: >-
    This patient's operation and anaesthesia have just ended. From what is known now,
    judge whether the patient will need intensive care.
