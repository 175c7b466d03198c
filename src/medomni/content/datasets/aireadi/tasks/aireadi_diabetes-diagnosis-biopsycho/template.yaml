template_id: aireadi_diabetes-diagnosis-biopsycho
dataset: aireadi
hidden_fact: true
targets:
  - {name: diabetes_status, label: "aireadi:diabetes_status", metric: qwk}
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//*_vsorres, OMOP//dietscore, OMOP//susmk*, OMOP//years_of_education, OMOP//ces*]
  families: [wearable-hr-1min-bpm, wearable-resprate-1min-brpm, wearable-spo2-1min-pct, numeric-observation]
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From body
    measurements, mood, way of life and a wrist-worn monitor, judge the participant's diabetes status. No
    measure of glucose is shown.
