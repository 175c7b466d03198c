version: "2.0"
# Not the day of a creatinine test, which would put the label's own labs at a known place.
anchor: {event: HOSPITAL_DISCHARGE//*, pick: last}
require:
  - {name: alive at T, none: {codes: MEDS_DEATH}}
select: {n: 200, seed: 7}
