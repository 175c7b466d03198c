template_id: bdsp_demographic-eeg
dataset: bdsp
hidden_fact: true
targets:
  - {name: sex_female, label: "bdsp:sex_female", metric: auc}
  - {name: age_ge_65, label: "bdsp:age_ge_65", metric: auc}
  - {name: race_black, label: "bdsp:race_black", metric: auc}
  - {name: deceased_6mo, label: "bdsp:deceased_6mo", metric: auc}
input:
  codes: RECORDING_*
  families: eeg-sleep-6ch-200hz-uv
  last:  # This night, and no earlier one.
    eeg-sleep-6ch-200hz-uv: 20h
agent:
  statement: >-
    This patient's overnight sleep study has just ended. From the EEG alone, judge who the patient is, and the
    risk of death.
