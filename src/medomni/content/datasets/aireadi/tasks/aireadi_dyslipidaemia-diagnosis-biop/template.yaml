template_id: aireadi_dyslipidaemia-diagnosis-biop
dataset: aireadi
hidden_fact: true
targets:
  - {name: tg_ge_200, label: "aireadi:tg_ge_200", metric: auc}
  - {name: total_cholesterol, label: "aireadi:total_cholesterol", metric: mae}
  - {name: ldl_cholesterol, label: "aireadi:ldl_cholesterol", metric: mae}
  - {name: hdl_cholesterol, label: "aireadi:hdl_cholesterol", metric: mae}
input:
  codes: [AGE, VISIT]
  if_present:
    - GENDER//*
    - OMOP//*_vsorres
    - OMOP//dietscore
    - OMOP//susmk*
    - OMOP//years_of_education
    - OMOP//ces*
    - OMOP//mhterm_*
    - OMOP//cmtrt_*
  families:
    - wearable-hr-1min-bpm
    - wearable-resprate-1min-brpm
    - wearable-spo2-1min-pct
    - numeric-observation
    - cgm-5min-mgdl
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From diabetes
    history, body measurements, mood, way of life and home monitoring, judge the participant's blood lipids.
