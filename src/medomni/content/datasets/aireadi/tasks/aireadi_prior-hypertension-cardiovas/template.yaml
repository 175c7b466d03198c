template_id: aireadi_prior-hypertension-cardiovas
dataset: aireadi
hidden_fact: true
targets:
  - {name: hypertension_history, label: "aireadi:hypertension_history", metric: auc}
input:
  codes: [AGE, VISIT]
  if_present:
    - GENDER//*
    - OMOP//*_vsorres
    - OMOP//import_*
    - OMOP//dietscore
    - OMOP//susmk*
    - OMOP//years_of_education
    - OMOP//ces*
    - OMOP//mhoccur_*
    - OMOP//mhterm_*
    - OMOP//cmtrt_*
  families:
    - wearable-hr-1min-bpm
    - wearable-resprate-1min-brpm
    - wearable-spo2-1min-pct
    - numeric-observation
    - ecg-12lead-500hz-mv
    - cgm-5min-mgdl
    - fundus-photography-2d
    - fundus-faf-mono8-2d
    - oct-volume-raster-mono8-3d
    - oct-bscanset-radial24-circle3-mono8
    - octa-enface-slab-mono8-2d
    - octa-flowcube-mono8-3d
    - retinal-heightmap-surfaces-f32
    - flio-tcspc-256x256x1024bin-u16
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From the records,
    recordings and images that you are given, judge whether the participant has a history of high blood
    pressure. Treatment can have brought it to normal.
