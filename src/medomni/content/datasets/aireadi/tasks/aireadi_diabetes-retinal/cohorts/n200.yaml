version: "2.0"
anchor: {event: VISIT, plus: 14d}  # When home monitoring has ended.
require:
  - definition: answered_on_diabetes
converts: fundus-photography-2d
select: {n: 200, seed: 7}
