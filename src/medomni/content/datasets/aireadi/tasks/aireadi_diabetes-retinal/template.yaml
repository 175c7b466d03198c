template_id: aireadi_diabetes-retinal
dataset: aireadi
hidden_fact: true
targets:
  - {name: diabetes_status, label: "aireadi:diabetes_status", metric: qwk}
input:
  codes: [AGE, VISIT]
  if_present: GENDER//*
  families:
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
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From images of the
    retina, judge the participant's diabetes status. No measure of glucose is shown.
