template_id: eicu_hospital-death
dataset: eicu
targets:
  - {name: death, label: hospital_death, metric: auc}
# APACHE's numbers are left out, so that a model can be compared with them.
input:
  codes: [CONCEPT//*, ICU_ADMISSION//*]
  if_present: [ADMITTED_FROM//*, ADMISSION_DIAGNOSIS//*, HISTORY//*, DIAGNOSIS//*, TREATMENT//*, CARE_PLAN//*, EXAM//*]
agent:
  statement: This patient was admitted to intensive care 24 hours ago.
