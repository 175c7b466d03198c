version: "2.0"
anchor: {event: VISIT, plus: 14d}  # When home monitoring has ended.
require:
  - definition: answered_on_diabetes
converts: wearable-hr-1min-bpm
select: {n: 20, seed: 7}
