template_id: aireadi_crp-white-cell-count-2
dataset: aireadi
hidden_fact: true
targets:
  - {name: hs_crp_ge_3, label: "aireadi:hs_crp_ge_3", metric: auc}
  - {name: wbc_value, label: "aireadi:wbc_value", metric: mae}
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//*_vsorres, OMOP//import_*, OMOP//mhoccur_*, OMOP//mhterm_*, OMOP//cmtrt_*]
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From medical
    history, body measurements and the other blood chemistry, judge the participant's markers of inflammation.
