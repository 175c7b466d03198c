version: "2.0"
anchor: {event: VISIT, plus: 14d}  # When home monitoring has ended.
converts: ecg-12lead-500hz-mv
# The template allows more, for the ladder.
input:
  codes: [AGE, VISIT]
  if_present: [GENDER//*, OMOP//*_vsorres]
  families: [ecg-12lead-500hz-mv, wearable-hr-1min-bpm, fundus-photography-2d]
select: {n: 200, seed: 7}
