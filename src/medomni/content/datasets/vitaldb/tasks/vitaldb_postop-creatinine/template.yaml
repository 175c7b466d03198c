template_id: vitaldb_postop-creatinine
dataset: vitaldb
targets:
  - {name: cr_max_7d, label: "vitaldb:cr_max_7d", metric: mae}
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
    judge how the kidneys will do in the coming week.
