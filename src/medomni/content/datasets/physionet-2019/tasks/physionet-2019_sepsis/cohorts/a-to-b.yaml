version: "1.0"
anchor: {event: HOUR, pick: all}
select: {n: all, sample: 200, seed: 7, one_per_person: false}
split: {by: site, train: A, test: B}
departures:
  - check: label open at T
    protocol: the PhysioNet/CinC Challenge 2019
    reason: It also scores the hours at and after the onset of sepsis.
attributes:
  unit: {if_present: ICU_TYPE//*}
