template_id: aireadi_depression-lifestyle
dataset: aireadi
hidden_fact: true
targets:
  - {name: cesd10_ge_10, label: "aireadi:cesd10_ge_10", metric: auc}
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//dietscore, OMOP//susmk*, OMOP//years_of_education]
  families: [wearable-hr-1min-bpm, wearable-resprate-1min-brpm, wearable-spo2-1min-pct, numeric-observation]
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From diet, smoking,
    education and a wrist-worn monitor, judge the participant's symptoms of depression.
