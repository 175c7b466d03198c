version: "2.0"
anchor: {event: HOSPITAL_ADMISSION//*, pick: first, plus: 24h}
require:
  - definition: in_hospital_at_T
select: {n: 200, seed: 7}
