patients:
  - name: peak on the third day
    events:
      - &before {at: -1d, code: LAB//cr, value: 3.1}
      - &ended {at: 0h, code: ANAESTHESIA_END}
      - {at: 1d, code: LAB//cr, value: 1.3}
      - {at: 3d, code: LAB//cr, value: 2.2}
      - {at: 8d, code: LAB//cr, value: 4}
    labels: {cr_max_7d: 2.2}
    shown: LAB//cr
  - name: never measured again
    events: [*before, *ended]
    excluded_by: is observed
  - name: no earlier value
    events: [*ended, {at: 1d, code: LAB//cr, value: 1}]
    excluded_by: creatinine measured by T
