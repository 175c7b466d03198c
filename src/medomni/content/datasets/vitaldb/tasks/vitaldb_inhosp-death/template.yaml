template_id: vitaldb_inhosp-death
dataset: vitaldb
targets:
  - {name: death_inhosp, label: "vitaldb:death_inhosp", metric: auc}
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
    judge the risk of death in hospital.
