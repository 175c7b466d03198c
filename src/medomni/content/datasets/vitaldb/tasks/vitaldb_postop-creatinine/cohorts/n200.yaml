version: "1.0"
anchor: {event: SURGERY_END}
require:
  - name: creatinine measured by T
    any: {codes: LAB//cr}
select: {n: 200, seed: 7}
