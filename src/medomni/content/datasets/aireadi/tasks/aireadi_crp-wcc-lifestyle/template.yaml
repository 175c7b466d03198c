template_id: aireadi_crp-wcc-lifestyle
dataset: aireadi
hidden_fact: true
targets:
  - {name: hs_crp_ge_3, label: "aireadi:hs_crp_ge_3", metric: auc}
  - {name: wbc_value, label: "aireadi:wbc_value", metric: mae}
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//dietscore, OMOP//susmk*]
  families: [wearable-hr-1min-bpm, wearable-resprate-1min-brpm, wearable-spo2-1min-pct, numeric-observation]
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From diet, smoking
    and a wrist-worn monitor, judge the participant's markers of inflammation.
