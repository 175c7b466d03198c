version: "1.0"
anchor: {event: HOUR, pick: all}
require:
  # Where a record begins with the label 1, sepsis began at some time in its first six hours.
  - {name: six hours of record, exists: {codes: HOUR, to: T - 6h}}
  - {name: before the onset, none: {codes: SEPSIS_ONSET}}
select: {n: all, sample: 200, seed: 7, one_per_person: false}
split: {held_out: 0.2}
attributes:
  unit: {if_present: ICU_TYPE//*}
