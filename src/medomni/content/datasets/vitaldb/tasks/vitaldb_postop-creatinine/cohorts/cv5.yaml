# Everyone, with the recordings if the copy has them.
version: "1.0"
anchor: {event: ANAESTHESIA_END}
require:
  - name: creatinine measured by T
    any: {codes: LAB//cr}
select: {n: all, sample: 200, seed: 7}
split: {folds: 5}
