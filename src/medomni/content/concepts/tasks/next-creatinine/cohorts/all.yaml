version: "1.0"
anchor: {event: CONCEPT//icu_admission, pick: all, plus: 24h}
require:
  - definition: adult_in_intensive_care
scores: [kdigo_stage]
select: {n: all, one_per_person: false}
