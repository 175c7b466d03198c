template_id: aireadi_visual-function-biopsychosoc
dataset: aireadi
hidden_fact: true
targets:
  - {name: photopic_va_reduced_od, label: "aireadi:photopic_va_reduced_od", metric: auc}
  - {name: photopic_va_reduced_os, label: "aireadi:photopic_va_reduced_os", metric: auc}
  - {name: mesopic_va_reduced_od, label: "aireadi:mesopic_va_reduced_od", metric: auc}
  - {name: mesopic_va_reduced_os, label: "aireadi:mesopic_va_reduced_os", metric: auc}
  - {name: autorefraction_sphere_od, label: "aireadi:autorefraction_sphere_od", metric: mae}
  - {name: autorefraction_sphere_os, label: "aireadi:autorefraction_sphere_os", metric: mae}
  - {name: autorefraction_cylinder_od, label: "aireadi:autorefraction_cylinder_od", metric: mae}
  - {name: autorefraction_cylinder_os, label: "aireadi:autorefraction_cylinder_os", metric: mae}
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
    - OMOP//mhterm_*
    - OMOP//cmtrt_*
  families: [fundus-photography-2d, retinal-heightmap-surfaces-f32]
agent:
  statement: >-
    This adult came to a study of type 2 diabetes 14 days ago, with or without the disease. From general health,
    mood, way of life, and photographs and thickness maps of the retina, judge the participant's sight.
