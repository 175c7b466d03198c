version: "2.0"
anchor: {event: ANAESTHESIA_END}
require:
  - name: creatinine measured by T
    any: {codes: LAB//cr}
select: {n: 200, seed: 7}
