version: "1.0"
anchor: {event: ECG_END}
require:
  - {name: recorded in Shaoxing, any: {if_present: HOSPITAL//Shaoxing}}
converts: ecg-12lead-500hz-mv
select: {n: all, sample: 200, seed: 7}
split: {held_out: 1}  # An external test: nothing is learned from these patients.
