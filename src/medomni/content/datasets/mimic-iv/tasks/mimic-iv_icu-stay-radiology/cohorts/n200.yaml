version: "2.0"
anchor: {event: HOSPITAL_ADMISSION//*, pick: first, plus: 6h}
require:
  - definition: in_hospital_at_T
  - definition: on_a_ward_at_T
select:
  n: 200
  seed: 7
  also_by: {name: a radiograph, files: cxr-radiograph-2d}
