template_id: physionet-2012_death
dataset: physionet-2012
targets:
  - {name: death, metric: auc}
input:
  codes: [ICU_ADMISSION, AGE, GENDER//*, ICU_TYPE//*, VITAL//*, LAB//*]
  if_present: SUPPORT//*
agent:
  statement: >-
    This patient was admitted to intensive care 48 hours ago. From what has been measured since,
    judge the risk of death in hospital.
