template_id: ptb-xl_diagnosis
dataset: ptb-xl
targets:
  - {name: normal, metric: auc}
  - {name: myocardial_infarction, metric: auc}
  - {name: st_t_change, metric: auc}
  - {name: conduction_disturbance, metric: auc}
  - {name: hypertrophy, metric: auc}
input:
  codes: [AGE, GENDER//*, ECG_END]
  families: [ecg-12lead-500hz-mv]
agent:
  statement: >-
    This patient's resting 12-lead ECG has just been recorded. Judge what a cardiologist will read in it.
    Several findings can be true together.
