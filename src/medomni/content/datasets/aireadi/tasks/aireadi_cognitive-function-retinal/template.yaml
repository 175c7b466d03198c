template_id: aireadi_cognitive-function-retinal
dataset: aireadi
hidden_fact: true
targets:
  - {name: moca_lt_26, label: "aireadi:moca_lt_26", metric: auc}
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//years_of_education]
  families:
    - fundus-photography-2d
    - oct-volume-raster-mono8-3d
    - oct-bscanset-radial24-circle3-mono8
    - octa-enface-slab-mono8-2d
    - retinal-heightmap-surfaces-f32
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From images of the
    retina, age and education, judge how the participant did in a test of cognition.
