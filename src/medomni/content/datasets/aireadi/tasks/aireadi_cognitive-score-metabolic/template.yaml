template_id: aireadi_cognitive-score-metabolic
dataset: aireadi
hidden_fact: true
targets:
  - {name: moca_lt_26, label: "aireadi:moca_lt_26", metric: auc}
  - {name: moca_orientation, label: "aireadi:moca_orientation", metric: mae}
  - {name: moca_abstraction, label: "aireadi:moca_abstraction", metric: mae}
  - {name: moca_mis, label: "aireadi:moca_mis", metric: mae}
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//years_of_education, OMOP//*_vsorres, OMOP//import_*]
  families: cgm-5min-mgdl
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From education, body
    measurements, blood chemistry and continuous glucose, judge how the participant did in a test of cognition.
