version: "1.0"
anchor: {event: CONCEPT//icu_admission, pick: all, plus: 1h, every: 1h, up_to: 7d, until: icu_discharge}
require:
  - definition: adult_in_intensive_care
scores: [sofa]
select: {n: all, one_per_person: false}
