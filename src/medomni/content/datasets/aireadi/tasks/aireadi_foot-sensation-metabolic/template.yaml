template_id: aireadi_foot-sensation-metabolic
dataset: aireadi
hidden_fact: true
targets:
  - {name: foot_sensation_impaired_right, label: "aireadi:foot_sensation_impaired_right", metric: auc}
  - {name: foot_sensation_impaired_left, label: "aireadi:foot_sensation_impaired_left", metric: auc}
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//*_vsorres]
  families: [cgm-5min-mgdl, numeric-observation]
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From body
    measurements, continuous glucose and daily activity, with no blood test or history, judge whether the
    participant has lost sensation in the feet.
