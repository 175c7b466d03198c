template_id: bdsp_arousal
dataset: bdsp
hidden_fact: true
targets:
  - {name: high_arousal_index_15h, label: "bdsp:high_arousal_index", metric: auc}
input:
  codes: [AGE, RECORDING_*]
  if_present: GENDER//*
  families: [eeg-sleep-6ch-200hz-uv, eog-2ch-200hz-uv, emg-chin-200hz-uv]
  last:  # This night, and no earlier one.
    eeg-sleep-6ch-200hz-uv: 20h
    eog-2ch-200hz-uv: 20h
    emg-chin-200hz-uv: 20h
agent:
  statement: >-
    This patient's overnight sleep study has just ended. From the EEG, eye movements and chin muscle, judge how
    often sleep was broken by arousals. The scorer's marks are withheld.
