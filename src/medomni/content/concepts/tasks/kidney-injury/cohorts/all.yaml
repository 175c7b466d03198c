version: "1.0"
anchor: {event: CONCEPT//icu_admission, pick: all, plus: 6h, every: 1h, up_to: 7d, until: [icu_discharge, kidney_injury]}
require:
  - definition: adult_in_intensive_care
  - {name: creatinine in the last week, exists: {codes: CONCEPT//creatinine, from: T - 7d}}
  - {name: creatinine at most 4 mg/dL, value: {codes: CONCEPT//creatinine, from: T - 7d, pick: min, op: "<=", x: 4}}
scores: [sofa]
select: {n: all, one_per_person: false}
