template_id: physionet-2019_sepsis
dataset: physionet-2019
targets:
  - {name: sepsis, label: challenge_sepsis, metric: auc}
input:
  codes: [ICU_ADMISSION, AGE, GENDER//*, HOUR, VITAL//*, LAB//*]
  if_present: [HOSPITAL_ADMISSION, ICU_TYPE//*]
agent:
  statement: This patient is in intensive care. The record holds a summary of each hour so far.
