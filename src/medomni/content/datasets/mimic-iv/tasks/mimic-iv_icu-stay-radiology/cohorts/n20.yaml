version: "1.0"
anchor: {event: HOSPITAL_ADMISSION//*, pick: first}
require:
  - definition: in_hospital_at_T
  - {name: not in intensive care by T, none: {codes: ICU_ADMISSION//*, same_visit: true}}
select:
  n: 20
  seed: 7
  also_by: {name: a radiograph, files: cxr-radiograph-2d}
