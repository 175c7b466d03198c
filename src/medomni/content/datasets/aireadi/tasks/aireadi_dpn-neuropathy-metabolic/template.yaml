template_id: aireadi_dpn-neuropathy-metabolic
dataset: aireadi
hidden_fact: true
targets:
  - {name: foot_sensation_impaired_right, label: "aireadi:foot_sensation_impaired_right", metric: auc}
  - {name: foot_sensation_impaired_left, label: "aireadi:foot_sensation_impaired_left", metric: auc}
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//*_vsorres, OMOP//import_*, OMOP//mhterm_*, OMOP//cmtrt_*]
  families: cgm-5min-mgdl
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From diabetes
    history and treatment, body measurements, blood chemistry and continuous glucose, judge whether the
    participant has lost sensation in the feet.
