template_id: aireadi_cancer-history-metabolic
dataset: aireadi
hidden_fact: true
targets:
  - {name: cancer_history, label: "aireadi:cancer_history", metric: auc}
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//*_vsorres, OMOP//import_*]
  families: cgm-5min-mgdl
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From body
    measurements, blood chemistry and continuous glucose, judge whether the participant has had cancer.
