template_id: chapman_rhythm
dataset: chapman
targets:
  - {name: atrial_fibrillation, metric: auc}
input:
  codes: [AGE, GENDER//*, ECG_END]
  families: [ecg-12lead-500hz-mv]
agent:
  statement: This patient's resting 12-lead ECG has just been recorded. Judge its rhythm.
