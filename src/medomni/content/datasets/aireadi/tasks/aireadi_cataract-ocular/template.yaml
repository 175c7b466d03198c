template_id: aireadi_cataract-ocular
dataset: aireadi
hidden_fact: true
targets:
  - {name: cataract_history, label: "aireadi:cataract_history", metric: auc}
input:
  codes: [AGE, VISIT]
  if_present: GENDER//*
  families: [fundus-photography-2d, fundus-faf-mono8-2d, oct-volume-raster-mono8-3d, flio-tcspc-256x256x1024bin-u16]
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From images of the
    eye, judge whether the participant has had a cataract.
