template_id: bdsp_depression-sleep
dataset: bdsp
hidden_fact: true
targets:
  - {name: depressive_disorders, label: "bdsp:depressive_disorders", metric: auc}
input:
  codes: [AGE, RECORDING_*]
  if_present: GENDER//*
  families: [eeg-sleep-6ch-200hz-uv, eog-2ch-200hz-uv, emg-chin-200hz-uv, ecg-1lead-200hz-uv]
  last:  # This night, and no earlier one.
    eeg-sleep-6ch-200hz-uv: 20h
    eog-2ch-200hz-uv: 20h
    emg-chin-200hz-uv: 20h
    ecg-1lead-200hz-uv: 20h
agent:
  statement: >-
    This patient's overnight sleep study has just ended. From the EEG, eye movements, chin muscle and ECG, judge
    whether the patient has a history of depression.
